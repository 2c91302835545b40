"""An accelerometer that has a Linux Industrial I/O driver, read through the kernel's buffer."""

import os
import re
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat

from edge_node.sources.iio_device import Device, IioDeviceSettings
from edge_node.sources.live import LiveSource, Stream, dated
from edge_node.sources.source import WAIT_S
from edge_node.sources.timing import SampleClock, steady_time
from shared.arrays import Integers
from shared.protocol.link import LocalPath
from shared.signals.blocks import Block

BUFFER_SCANS = 4096  # a power of two, or the kernel would round it up and hide a full buffer
POLL_S = 0.05
TIME = "timestamp"


@dataclass(frozen=True)
class Element:
    """How one channel is stored in a scan."""

    order: str
    signed: bool
    bits: int
    size: int  # bytes
    shift: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"([bl])e:([su])(\d\d?)/(8|16|32|64)(?:>>(\d\d?))?", text.strip())
        if not found or not 0 < int(found[3]) <= int(found[4]) - int(found[5] or 0):
            raise OSError(f"a channel is stored as {text.strip()!r}, and only single integers can be read")
        order, sign, bits, storage, shift = found.groups("0")
        return cls("<" if order == "l" else ">", sign == "s", int(bits), int(storage) // 8, int(shift))

    def values(self, stored: Integers) -> Integers:
        topmost = stored.astype(np.uint64) << np.uint64(64 - self.bits - self.shift)
        return (topmost.view(np.int64) if self.signed else topmost) >> (64 - self.bits)


def scan_type(elements: dict[str, Element]) -> np.dtype[np.void]:
    """Each element is aligned to its size, and the scan to the largest: just as in a C struct."""
    return np.dtype([(name, f"{e.order}u{e.size}") for name, e in elements.items()], align=True)


class IioSettings(IioDeviceSettings):
    kind: Literal["iio"] = "iio"
    rate_hz: PositiveFloat | None = None  # the device's present one if not given
    trigger: str | None = None  # the driver's own data-ready trigger if not given
    nodes: LocalPath = Path("/dev")

    def open(self) -> "Iio":
        return Iio(self).start()


class Iio(LiveSource):
    def __init__(self, settings: IioSettings) -> None:
        super().__init__(f"IIO device {settings.device}")
        self._settings = settings
        self._clock: SampleClock | None = None  # kept, with its measured rate, when the device is reopened

    def stream(self) -> Stream:
        device, names = Device(self._settings), list(self._settings.channels)
        # Opened first: the kernel lets one reader in, so another's buffer is never disturbed.
        node = os.open(self._settings.nodes / device.folder.name, os.O_RDONLY | os.O_NONBLOCK)
        with os.fdopen(node, "rb", buffering=0), self._buffering(device) as elements:
            pace = device.timer() or device.attribute(names[0], "sampling_frequency")
            rate_hz = float(pace.read_text()) if pace else self._settings.rate_hz or 0.0
            if not rate_hz > 0:
                raise OSError("it does not state its rate: give rate_hz")
            if self._clock is None or self._clock.stated_hz != rate_hz:
                self._clock = SampleClock(rate_hz)
            self._clock.interrupt()
            decoder = Decoder(self._settings, elements, [device.calibration(n) for n in names], self._clock)
            while True:
                yield []
                if select.select([node], [], [], WAIT_S)[0]:
                    yield decoder.blocks(os.read(node, BUFFER_SCANS * decoder.scan.itemsize), steady_time())
                    time.sleep(POLL_S)

    @contextmanager
    def _buffering(self, device: Device) -> Iterator[dict[str, Element]]:
        buffer = scans = device.folder / "buffer0"
        if not buffer.is_dir():  # before Linux 5.12
            buffer, scans = device.folder / "buffer", device.folder / "scan_elements"
        offered = [path.name.removeprefix("in_").removesuffix("_en") for path in scans.glob("in_*_en")]
        if missing := sorted(self._settings.channels.keys() - offered):
            raise OSError(
                f"it cannot buffer {missing[0]}: choose from {', '.join(sorted(offered)) or 'none'}"
            )
        (buffer / "enable").write_text("0")
        wanted = list(self._settings.channels)
        self._set_pace(device, wanted[0])
        clock = device.folder / "current_timestamp_clock"
        if TIME in offered and clock.exists():
            clock.write_text("monotonic\n")
            wanted.append(TIME)
        for name in offered:
            (scans / f"in_{name}_en").write_text(str(int(name in wanted)))
        (buffer / "length").write_text(str(BUFFER_SCANS))
        (buffer / "enable").write_text("1")
        try:
            wanted.sort(key=lambda name: int((scans / f"in_{name}_index").read_text()))
            yield {name: Element.parse((scans / f"in_{name}_type").read_text()) for name in wanted}
        finally:
            with suppress(OSError):  # it may be gone
                (buffer / "enable").write_text("0")

    def _set_pace(self, device: Device, channel: str) -> None:
        trigger = device.folder / "trigger" / "current_trigger"
        if self._settings.trigger:
            trigger.write_text(self._settings.trigger)
        elif trigger.exists() and not trigger.read_text().strip():
            name = (device.folder / "name").read_text().strip()
            trigger.write_text(f"{name}-dev{device.folder.name.removeprefix('iio:device')}")
        if not (rate_hz := self._settings.rate_hz):
            return
        if timer := device.timer():
            timer.write_text(f"{rate_hz:g}")
        if rate := device.attribute(channel, "sampling_frequency"):
            # Under a timer the chip need not have that very rate, and keeps its own if it has not.
            with suppress(*([OSError] if timer else [])):
                rate.write_text(f"{rate_hz:g}")


class Decoder:
    def __init__(
        self,
        settings: IioSettings,
        elements: dict[str, Element],
        calibrations: Sequence[tuple[float, float]],
        clock: SampleClock,
    ) -> None:
        self.scan = scan_type(elements)
        self._channels, self._elements, self._clock = settings.channels, elements, clock
        self._offsets, self._scales = np.array(calibrations).T
        self._last_ns: int | None = None

    def blocks(self, data: bytes, arrived_s: float) -> list[Block]:
        if not data or len(data) % self.scan.itemsize:  # the kernel hands over whole scans
            raise OSError("the device has gone, or its scans are not as it describes them")
        scans = np.frombuffer(data, self.scan)
        columns = {name: element.values(scans[name]) for name, element in self._elements.items()}
        values = (np.column_stack([columns[name] for name in self._channels]) + self._offsets) * self._scales
        channels = list(self._channels.values())
        if TIME not in columns:
            block = dated(self._clock, channels, values, arrived_s)
            if len(scans) == BUFFER_SCANS:  # it was full, and a full buffer drops what comes next
                self._clock.interrupt()
            return [block]
        # The kernel's stamps also show the scans that it missed when it was busy.
        times_ns = columns[TIME]
        steps = np.diff(times_ns, prepend=self._last_ns or times_ns[0]) * 1e-9 * self._clock.rate_hz
        self._last_ns = int(times_ns[-1])
        skipped = np.maximum(np.floor(steps - 0.75), 0)  # a stamp up to 3/4 of a period late is only late
        starts = [0, *np.flatnonzero(skipped[1:]) + 1]
        taken_s = times_ns * 1e-9 + steady_time() - time.monotonic()
        return [
            dated(self._clock, channels, values[first:end], float(taken_s[end - 1]), int(skipped[first]))
            for first, end in zip(starts, [*starts[1:], len(scans)], strict=True)
        ]
