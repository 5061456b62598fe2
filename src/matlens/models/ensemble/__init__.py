"""The ensemble: the most accurate model."""
