"""The three reproductions, as short recipes over the other parts."""
