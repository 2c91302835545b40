"""Settings for the owner to fill in. All is comment: advice begins with `##`, and settings with `# `."""

import json
from collections.abc import Iterable

from shared.site import Sensor, Site

HUB_TEMPLATE = """\
## The hub's settings. Edit them, then run `lamella deploy` again. This file is never overwritten.

## Where alerts are sent, as Apprise URLs.
# notices = ["mailtos://USER:PASSWORD@example.org"]

## Decisions older than this are deleted. Alerts and baselines never are.
# retention_days = 730

## PostgreSQL in place of SQLite.
# store = "postgresql://USER:PASSWORD@localhost/lamella"

## The page is for the hub's own machine alone, unless it is given another host and a login.
## Add a login with `lamella password NAME --config settings/hub.toml`. Without web.cert and web.key,
## the page gets a certificate from the deployment's own authority.
# web.host = "0.0.0.0"
"""

_UNITS = {"strain": "microstrain", "deflection": "mm", "temperature": "degC"}
_SHAKE_CODES = {"x": "ENE", "y": "ENN", "z": "ENZ"}


def quoted(text: object) -> str:
    """As a TOML string."""
    return json.dumps(str(text), ensure_ascii=False).replace("\x7f", "\\u007f")


def sources_template(site: Site, gateway: str) -> str:
    """Each kind of source, with this gateway's own channels filled in."""
    accelerometers, gauges = site.accelerometers(gateway), site.gauges(gateway)
    sections = []
    if accelerometers:
        first = _axes(accelerometers[0])
        chips = [
            f'[[sources.chips]]\ndevice = "/dev/spidev{n // 2}.{n % 2}"\n'
            + _channels((axis, quoted(name)) for axis, name in _axes(sensor))
            for n, sensor in enumerate(accelerometers)
        ]
        sections += [
            _section(
                "ADXL355 chips on SPI. Several need one 125 Hz pulse train on all their DRDY pins.",
                f'kind = "adxl355"\nsync = {str(len(chips) > 1).lower()}\n' + "\n".join(chips),
            ),
            _section(
                "Or one accelerometer with a Linux IIO driver.",
                'kind = "iio"\ndevice = "adxl355"\nrate_hz = 125\n'
                + _channels((f"accel_{axis}", quoted(name)) for axis, name in first),
            ),
            _section(
                "Or one Raspberry Shake. Give its address, and as scale 1 / its sensitivity.",
                'kind = "shake"\nsender = "192.0.2.10"\n'
                + _channels((_SHAKE_CODES[a], f"{{name = {quoted(n)}, scale = 2.6e-6}}") for a, n in first),
            ),
            _section(
                "Or a data logger that publishes CP-SENS packets to a broker on the gateway.",
                'kind = "cpsens"\n'
                + _channels(
                    (f'"cpsens/DAQ/MODULE/{n}/acc/raw"', quoted(name))
                    for n, name in enumerate(site.channels(gateway), 1)
                ),
            ),
        ]
    if gauges:
        named = [f'name = {quoted(gauge.name)}, unit = "{_UNITS[gauge.kind]}"' for gauge in gauges]
        sections += [
            _section(
                "Gauges that publish their readings to a broker on the gateway.",
                'kind = "mqtt-gauges"\n'
                + _channels((f'"gauges/{n}"', f"{{{gauge}}}") for n, gauge in enumerate(named, 1)),
            ),
            _section(
                "Or gauges on a converter with a Linux IIO driver. The scale is units per mV.",
                'kind = "iio-gauges"\ndevice = "ads1015"\n'
                + _channels((f"voltage{n}", f"{{{gauge}, scale = 1.0}}") for n, gauge in enumerate(named)),
            ),
        ]
    advice = (
        f"## The sensors of gateway {gateway} of {site.name}. Uncomment one source for its accelerometers\n"
        "## and any for its gauges, then run `lamella deploy` again. This file is never overwritten.\n"
    )
    return "\n".join([advice, *sections])


def _axes(sensor: Sensor) -> list[tuple[str, str]]:
    return list(zip(sensor.axes or ("z",), sensor.channels, strict=True))


def _channels(pairs: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"channels.{key} = {value}" for key, value in pairs)


def _section(advice: str, settings: str) -> str:
    return f"## {advice}\n" + "".join(f"# {line}\n" for line in ["[[sources]]", *settings.split("\n")])
