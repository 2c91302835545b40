"""From a window's samples to its features."""
