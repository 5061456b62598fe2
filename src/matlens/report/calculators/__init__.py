"""Spreadsheets that work out a law or an equation with live formulas."""
