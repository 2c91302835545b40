"""Keeping a gateway's memory to what it is using."""

import ctypes

M_MMAP_THRESHOLD = -3  # glibc's number for the setting
LARGE_BYTES = 2**17


def return_freed_arrays() -> None:
    """By default glibc learns the size of the largest arrays, and keeps that much after they are freed."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
