"""Formulas, element data, oxidation states and descriptors."""
