"""What a frame predicts of the features: fitted to the baseline, then loaded and damaged in every way."""
