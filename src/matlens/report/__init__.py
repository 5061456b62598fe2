"""Figures and the HTML page, drawn from plain result objects."""
