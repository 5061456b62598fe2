"""Learners on plain numeric arrays."""
