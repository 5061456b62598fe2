"""Support vector regression and Gaussian processes."""
