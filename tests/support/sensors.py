"""Stand-ins for sensors, down to their registers and files, and ways to look at what a source gave."""

import time
from collections import deque
from itertools import pairwise

import numpy as np


def collect(source, enough, deadline_s=60):
    """Read until `enough(blocks)`."""
    blocks, deadline = [], time.monotonic() + deadline_s
    while not enough(blocks):
        assert time.monotonic() < deadline, source.problems
        blocks += source.read(0.02)
    return blocks


def joined(blocks):
    return np.concatenate([block.samples for block in blocks])


def gaps(blocks):
    """The length of each, in samples."""
    steps = [(after.start_s - block.end_s) * after.rate_hz for block, after in pairwise(blocks)]
    return [round(step) for step in steps if abs(step) > 0.01]


class VirtualTime:
    def __init__(self):
        self.now_s = 1000.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


class FakeAdxl355:
    """The chip as its SPI bus shows it. Pulse k yields the counts (k, -k, 256000): 1 g on z at ±2 g."""

    def __init__(self, clock, error=0.0, pulses_hz=None, one_g=256_000):
        self.one_g = one_g
        self.clock, self.error, self.pulses_hz = clock, error, pulses_hz
        self.registers = {0x00: 0xAD, 0x01: 0x1D, 0x02: 0xED, 0x28: 0, 0x2B: 0, 0x2C: 0x81, 0x2D: 0x01}
        self.fifo = deque(maxlen=96)
        self.overrun = False
        self.unplugged = False
        self.pulse = None

    def close(self):
        pass

    def transfer(self, data):
        self.clock.sleep(len(data) * 8e-6 + 1e-4)
        if self.unplugged:
            return bytes(len(data))
        self._sample()
        register, count = data[0] >> 1, len(data) - 1
        if not data[0] & 1:
            if register == 0x2D or self.registers[0x2D] & 1:  # settings are deaf while it measures
                self.registers[register] = data[1]
            self.pulse = None
            return bytes(len(data))
        if register == 0x11:
            entries = [self.fifo.popleft() if self.fifo else b"\0\0\2" for _ in range(count // 3)]
            return b"\0" + b"".join(entries)
        return bytes([0, *(self._register(address) for address in range(register, register + count))])

    def _register(self, address):
        if address == 0x04:
            overrun, self.overrun = self.overrun, False
            return overrun << 2 | (len(self.fifo) == 96) << 1
        return len(self.fifo) if address == 0x05 else self.registers[address]

    def _sample(self):
        if self.registers[0x2D] & 1:
            return
        own_hz = 4000 / 2 ** (self.registers[0x28] & 15) * (1 + self.error)
        rate_hz = self.pulses_hz if self.registers[0x2B] == 2 and self.pulses_hz else own_hz
        now = int((self.clock.now_s - 1000) * rate_hz)
        for pulse in range(self.pulse or now, now):
            one_g = self.one_g >> ((self.registers[0x2C] & 3) - 1)
            for axis, counts in enumerate((pulse, -pulse, one_g)):
                self.overrun |= len(self.fifo) == 96
                self.fifo.append((counts << 4 | (axis == 0)).to_bytes(3, "big", signed=True))
        self.pulse = now


def fake_iio(root, number=0, **files):
    """A device's folder in sysfs. In a file's name, `__` stands for a slash."""
    folder = root / f"iio:device{number}"
    for name, text in files.items():
        path = folder / name.replace("__", "/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return folder
