"""The search over the forms of an equation."""
