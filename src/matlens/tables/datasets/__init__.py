"""The public data sets that matlens knows by name."""
