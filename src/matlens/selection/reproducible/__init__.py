"""The phosphor paper's method: the smallest subset that every fold chooses, and three learners."""
