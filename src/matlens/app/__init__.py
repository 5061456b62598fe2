"""The local page: a second face over the functions that the command line calls."""
