"""The equation: a closed form over learned element tables."""
