"""What is wrong with a table, found before any fit."""
