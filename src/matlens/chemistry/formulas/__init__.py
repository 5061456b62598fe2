"""Reading formulas as scientists write them."""
