"""The compact model's selection: descriptors that recur over resamples of the groups."""
