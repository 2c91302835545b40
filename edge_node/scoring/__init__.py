"""Step 3: from a window to a decision."""
