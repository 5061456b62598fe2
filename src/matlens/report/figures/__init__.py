"""Figures, each drawn from a plain table."""
