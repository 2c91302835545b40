"""python -m benchmarks.speed.feed FILE edge ...: the command, with its sensors' packets taken from FILE.

Hours of packets pass in seconds, and no reader of recordings is loaded, so the memory is a live gateway's.
FILE holds rows of float32, with a column for each channel that the settings' source feeds.
"""

import sys
from pathlib import Path

import numpy as np

from edge_node.sources import Source
from edge_node.sources.cpsens import CpSensSettings
from lamella.cli import main
from shared.signals.blocks import Block

RATE_HZ, PACKET_SAMPLES = 500.0, 125


class Feed(Source):
    replay = True

    def __init__(self, path: Path, channels: tuple[str, ...]) -> None:
        self._file, self._channels, self._packets = path.open("rb"), channels, 0

    def read(self, wait_s: float = 0.0) -> list[Block]:
        data = self._file.read(4 * len(self._channels) * PACKET_SAMPLES)
        samples = np.frombuffer(data, np.float32).reshape(-1, len(self._channels)).astype(float)
        start_s, self.ended = self._packets * PACKET_SAMPLES / RATE_HZ, not data
        self._packets += 1
        return [Block(self._channels, samples, RATE_HZ, start_s)]


if __name__ == "__main__":
    path = Path(sys.argv.pop(1))
    CpSensSettings.open = lambda settings: Feed(path, settings.feeds)
    main()
