"""From a DataFrame's columns to a model's inputs and target."""
