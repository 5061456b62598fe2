"""Equations: expressions, weight fitting, search and export."""
