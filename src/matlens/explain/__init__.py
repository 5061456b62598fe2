"""Shapley values, importances and design rules."""
