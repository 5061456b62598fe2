"""The compact, equation and ensemble models, and the model file."""
