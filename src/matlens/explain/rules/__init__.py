"""Design rules: thresholds on one or two inputs, kept only if they survive."""
