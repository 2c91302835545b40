"""Modal analysis against the truth, and beside pyOMA2."""
