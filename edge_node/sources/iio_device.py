"""A Linux Industrial I/O device's folder in sysfs."""

import re
from pathlib import Path

from edge_node.sources.channels import MappedSettings
from shared.protocol.link import LocalPath


class IioDeviceSettings(MappedSettings):
    """Its channels are named as in sysfs without `in_`: `accel_x`, `voltage0`, `temp`."""

    device: str  # its `name` or `label`, or `iio:device0`, though that number may change at a reboot
    sysfs: LocalPath = Path("/sys/bus/iio/devices")


class Device:
    def __init__(self, settings: IioDeviceSettings) -> None:
        folders = sorted(settings.sysfs.glob("iio:device*"))
        found = [folder for folder in folders if settings.device in _names(folder)]
        if len(found) != 1:
            present = "; ".join(" = ".join(_names(folder)) for folder in folders) or "none"
            raise OSError(f"{len(found)} devices have that name, where one should. Present: {present}")
        self.folder = found[0]

    def attribute(self, channel: str, what: str) -> Path | None:
        """The channel's own, or else the one shared by its type, or by the whole device."""
        kind = re.sub(r"\d+|_.*", "", channel)
        paths = (self.folder / name for name in (f"in_{channel}_{what}", f"in_{kind}_{what}", what))
        return next((path for path in paths if path.exists()), None)

    def timer(self) -> Path | None:
        """The rate of the trigger in use, if it has one of its own. That, and not the chip's, paces scans."""
        current = self.folder / "trigger" / "current_trigger"
        name = current.read_text().strip() if current.exists() else ""
        rates = self.folder.parent.glob("trigger*/sampling_frequency")
        return next((rate for rate in rates if name in _names(rate.parent)), None)

    def number(self, channel: str, what: str, default: float) -> float:
        path = self.attribute(channel, what)
        return float(path.read_text()) if path else default

    def calibration(self, channel: str) -> tuple[float, float]:
        """(raw + offset) × scale is in m/s², °C or mV."""
        return self.number(channel, "offset", 0.0), self.number(channel, "scale", 1.0) * _unit(channel)

    def value(self, channel: str) -> float:
        processed = self.folder / f"in_{channel}_input"
        if processed.exists():
            return float(processed.read_text()) * _unit(channel)
        offset, scale = self.calibration(channel)
        return (float((self.folder / f"in_{channel}_raw").read_text()) + offset) * scale


def _unit(channel: str) -> float:
    return 1e-3 if channel.startswith("temp") else 1.0  # the kernel counts thousandths of a degree


def _names(folder: Path) -> list[str]:
    files = (folder / "name", folder / "label")
    return [folder.name, *(file.read_text().strip() for file in files if file.exists())]
