"""The scikit-learn faces of the models, descriptors and selectors."""
