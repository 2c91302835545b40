"""Shaking well beyond the usual: noticing it, measuring it and keeping its samples."""
