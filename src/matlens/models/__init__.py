"""The kinds of model, and what a fitted one holds."""
