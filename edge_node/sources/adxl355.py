"""ADXL355 accelerometers on spidev. Several form one source only if one pulse train paces them all."""

import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from edge_node.sources.channels import MappedChannel
from edge_node.sources.live import LiveSource, Stream, dated
from edge_node.sources.source import AnySourceSettings
from edge_node.sources.timing import SampleClock, steady_time
from shared.arrays import Floats
from shared.site import Axis, Part
from shared.units import G_M_S2

IDENTITY, STATUS, FIFO_ENTRIES, FIFO = 0x00, 0x04, 0x05, 0x11
FILTER, SYNC, RANGE, POWER = 0x28, 0x2B, 0x2C, 0x2D
ADXL355 = b"\xad\x1d\xed"
OVERRUN = 0x04  # in STATUS
X_MARK, EMPTY = 0x01, 0x02  # in the last byte of each FIFO entry
STANDBY, MEASURE = 0x01, 0x00
INTERPOLATED_SYNC = 0x02
FIFO_FRAMES = 32
# The top bit is as after a reset. An ADXL357 has the same identity and registers, and five times the ranges.
RANGES = {2: 0x81, 4: 0x82, 8: 0x83, 10: 0x81, 20: 0x82, 40: 0x83}
ADXL357_FACTOR = 5
RATES = {4000 / 2**code: code for code in range(3, 8)}  # any faster, and the FIFO would hold under 64 ms
COUNTS_IN_RANGE = 512_000  # 256,000 a g at ±2 g
RECHECK_S = 30.0


class ChipSettings(Part):
    device: Path = Path("/dev/spidev0.0")
    channels: Annotated[dict[Axis, MappedChannel], Field(min_length=1)]


class Adxl355Settings(AnySourceSettings):
    kind: Literal["adxl355"] = "adxl355"
    chips: Annotated[tuple[ChipSettings, ...], Field(min_length=1)]
    rate_hz: float = 125.0
    range_g: Literal[2, 4, 8, 10, 20, 40] = 2  # the last three say that the chips are ADXL357s
    sync: bool = False  # pulses at rate_hz, from outside, reach every chip's DRDY pin
    spi_hz: int = Field(1_000_000, ge=100_000, le=10_000_000)

    @model_validator(mode="after")
    def _is_one_clock(self) -> Self:
        if self.rate_hz not in RATES:
            raise ValueError(f"rate_hz must be one of {', '.join(f'{rate:g}' for rate in RATES)}")
        if len({chip.device for chip in self.chips}) < len(self.chips):
            raise ValueError("two chips have the same device: give each its own")
        if len(self.chips) > 1 and not self.sync:
            raise ValueError(
                "each ADXL355 keeps its own time: wire one pulse train to all their DRDY pins"
                " and set sync = true, or give each chip its own gateway"
            )
        return self

    @property
    def feeds(self) -> tuple[str, ...]:
        return tuple(channel.name for chip in self.chips for channel in chip.channels.values())

    def open(self) -> "Adxl355":
        return Adxl355(self).start()


class Torn(OSError):
    """The FIFO overran, or what came from it was not whole frames."""


def parse_fifo(data: bytes) -> Floats:
    """(frames, 3) counts. An axis is three bytes, of which the top 20 bits are the signed value."""
    entries = np.frombuffer(data, np.uint8).reshape(-1, 3, 3).astype(np.int32)
    if ((entries[..., 2] & (X_MARK | EMPTY)) != (X_MARK, 0, 0)).any():
        raise Torn("its FIFO is out of step")
    counts: Floats = ((entries[..., 0] << 24 | entries[..., 1] << 16 | entries[..., 2] << 8) >> 12) * 1.0
    return counts


class Chip:
    def __init__(self, device: Path, spi_hz: int) -> None:
        from periphery import SPI  # Linux alone has it

        self._spi = SPI(str(device), 0, spi_hz)
        self._sum, self._frames = np.zeros(3), 0
        if (identity := self._read(IDENTITY, 3)) != ADXL355:
            self._spi.close()
            raise OSError(f"it answers {identity.hex()}, which no ADXL355 does: check the wiring")

    def close(self) -> None:
        with closing(self._spi), suppress(OSError):
            self._write(POWER, STANDBY)

    def begin(self, settings: Adxl355Settings) -> None:
        for register, value in (
            (POWER, STANDBY),  # settings may change in standby alone
            (FILTER, RATES[settings.rate_hz]),
            (RANGE, RANGES[settings.range_g]),
            (SYNC, INTERPOLATED_SYNC if settings.sync else 0),
            (POWER, MEASURE),
        ):
            self._write(register, value)
            if self._read(register, 1)[0] != value:
                raise OSError("it does not keep its settings: check the wiring, or lower spi_hz")

    def waiting(self) -> int:
        """Whole frames in the FIFO."""
        status, entries = self._read(STATUS, 2)
        if status & OVERRUN or entries >= 3 * FIFO_FRAMES:
            raise Torn("its FIFO overran")
        return entries // 3

    def take(self, frames: int) -> Floats:
        counts = parse_fifo(self._read(FIFO, 9 * frames))
        self._sum, self._frames = self._sum + counts.sum(axis=0), self._frames + frames
        return counts

    def misfit(self, range_g: int) -> str:
        """Only gravity tells the two parts apart: the wrong one makes it five times too small or large."""
        gravity_g = float(np.linalg.norm(self._sum)) / self._frames * range_g / COUNTS_IN_RANGE
        if range_g < 10 and gravity_g < ADXL357_FACTOR**-0.5:
            return f"gravity reads a fifth of its value, so it is an ADXL357: set range_g = {range_g * 5}"
        if range_g >= 10 and gravity_g > ADXL357_FACTOR**0.5:
            return f"gravity reads five times its value, so it is an ADXL355: set range_g = {range_g // 5}"
        return ""

    def drain(self) -> None:
        """Reading to the end also disposes of a frame that was read in part."""
        if entries := min(self._read(FIFO_ENTRIES, 1)[0], 3 * FIFO_FRAMES):
            self._read(FIFO, 3 * entries)
        self._read(STATUS, 1)

    def _read(self, register: int, count: int) -> bytes:
        return bytes(self._spi.transfer(bytes([register << 1 | 1]) + bytes(count)))[1:]

    def _write(self, register: int, value: int) -> None:
        self._spi.transfer(bytes([register << 1, value]))


class Adxl355(LiveSource):
    def __init__(self, settings: Adxl355Settings) -> None:
        super().__init__("ADXL355")
        self._settings = settings
        self._channels = [channel for chip in settings.chips for channel in chip.channels.values()]
        self._clock = SampleClock(settings.rate_hz)

    def stream(self) -> Stream:
        with ExitStack() as stack:
            chips: dict[Path, Chip] = {}
            recheck_s, in_step = 0.0, False
            fifo_s = FIFO_FRAMES / self._settings.rate_hz
            while True:
                if steady_time() > recheck_s:
                    recheck_s = steady_time() + RECHECK_S
                    in_step &= not self._find(chips, stack)
                time.sleep(fifo_s / 5)
                blocks = []
                try:
                    if not in_step:
                        self._clock.interrupt()
                        in_step = _align(list(chips.values()))
                    elif frames := _frames_in_all(list(chips.values())):
                        arrived_s = steady_time()
                        values = self._take(chips, frames)
                        if steady_time() - arrived_s > fifo_s - (frames + 2) / self._settings.rate_hz:
                            raise Torn("a FIFO may have overrun while it was being read")
                        blocks = [dated(self._clock, self._channels, values, arrived_s)]
                except Torn:
                    self.bad_packets += 1
                    in_step = False
                yield blocks

    def _find(self, chips: dict[Path, Chip], stack: ExitStack) -> bool:
        """Start the chips that are not running yet. One that is absent leaves the others working."""
        before = len(chips)
        for device in (chip.device for chip in self._settings.chips if chip.device not in chips):
            try:
                with ExitStack() as trial:
                    chip = trial.enter_context(closing(Chip(device, self._settings.spi_hz)))
                    chip.begin(self._settings)
                    chips[device] = chip
                    stack.push(trial.pop_all())
                self.ailing.pop(str(device), None)
            except OSError as error:
                self.ailing[str(device)] = f"{device}: {error}"
        if not chips:
            raise OSError("no chip answers")
        return len(chips) > before

    def _take(self, chips: dict[Path, Chip], frames: int) -> Floats:
        columns = []
        for wired in self._settings.chips:
            chip = chips.get(wired.device)
            counts = chip.take(frames) if chip else np.full((frames, 3), np.nan)
            if chip:
                misfit = chip.misfit(self._settings.range_g)
                self.ailing[str(wired.device)] = misfit and f"{wired.device}: {misfit}"
                counts = counts * np.nan if misfit else counts
            columns += [counts[:, "xyz".index(axis)] for axis in wired.channels]
        return np.column_stack(columns) * (self._settings.range_g * G_M_S2 / COUNTS_IN_RANGE)


def _align(chips: list[Chip]) -> bool:
    """Empty every FIFO. If all are then still empty, the next frame in each comes from the same pulse."""
    for chip in chips:
        chip.drain()
    return not any(chip.waiting() for chip in chips)


def _frames_in_all(chips: list[Chip]) -> int:
    # Asked twice, so that neither a pulse nor a pause between two questions can pass for drift.
    before = [chip.waiting() for chip in chips]
    after = [chip.waiting() for chip in chips]
    if max(before) > min(after) + 1:
        raise OSError("the chips do not keep step: check the sync wire to each DRDY pin")
    return min(after)
