"""Candidates: listed, from a template, or every mixture of some elements."""
