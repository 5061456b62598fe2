"""Descriptors of compositions, one file for each family."""
