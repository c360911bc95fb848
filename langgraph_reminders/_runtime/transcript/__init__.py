"""What the model is sent, and what people are shown: asides, folds, defusing, placement and streams."""
