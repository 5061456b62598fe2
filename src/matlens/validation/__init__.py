"""Splits, scores, significance, intervals and domain."""
