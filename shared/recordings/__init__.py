"""Recordings as users have them, streamed as blocks of samples in Lamella's units."""

from shared.recordings.formats import SUFFIXES, open_recording, open_with
from shared.recordings.options import ReadOptions
from shared.recordings.recording import Channel, NoRate, Recording
from shared.recordings.writing import write_recording

__all__ = [
    "SUFFIXES",
    "Channel",
    "NoRate",
    "ReadOptions",
    "Recording",
    "open_recording",
    "open_with",
    "write_recording",
]
