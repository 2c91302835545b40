"""A Raspberry Shake's UDP packet: `{'ENZ', 1580372810.003, 16235, ...}`. It is text, but not JSON."""

import re
from typing import NamedTuple

import numpy as np

from shared.arrays import Floats

PACKET = re.compile(rb"\s*\{'(\w{3})', *(\d{1,11}(?:\.\d{1,9})?)((?:, *-?\d{1,10}){1,1000})\}\s*")


class Packet(NamedTuple):
    channel: str  # its SEED code: EHZ is a geophone; ENE, ENN and ENZ are an accelerometer's axes
    time_s: float  # Unix time of the first count, by the Shake's clock
    counts: Floats


def parse_packet(data: bytes) -> Packet:
    """Raises ValueError for anything else."""
    match = PACKET.fullmatch(data)
    if match is None:
        raise ValueError("not a Raspberry Shake packet")
    channel, time_s, counts = match.groups()
    return Packet(channel.decode(), float(time_s), np.array(counts.split(b",")[1:], dtype=float))
