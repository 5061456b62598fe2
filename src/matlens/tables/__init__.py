"""Reading, checking and encoding tables; the public data sets."""
