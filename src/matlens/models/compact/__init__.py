"""The compact model: a learner on a few named descriptors."""
