"""The mathematics, an algorithm a file. Nothing here knows about scikit-learn."""
