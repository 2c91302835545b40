"""Operational modal analysis on NumPy alone, in memory that does not grow with the length of the stream."""
