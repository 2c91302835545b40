"""The table of sensors, from which the gateways follow."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, cast

from pydantic import TypeAdapter, ValidationError

from shared.site import Axis, Sensor, Slug
from shared.site_files.frame import directions
from shared.site_files.sheet import Entry, Sheet, TableColumns, folded

MAX_GATEWAYS = 64
MAX_CHANNELS = 32  # of a gateway's accelerometers
MAX_GAUGES = 64  # on a gateway

SENSORS = TableColumns(
    "sensors",
    MAX_GATEWAYS * (MAX_CHANNELS + MAX_GAUGES),
    ("name", "kind", "gateway"),
    ("joint", "member", "axes"),
    {"name": ("sensor", "id"), "kind": ("type",), "joint": ("node",), "axes": ("axis", "direction")},
    ("along", "yaw", "pitch", "roll"),
)
_KINDS: dict[str, Literal["accelerometer", "strain", "deflection", "temperature"]] = {
    "accelerometer": "accelerometer",
    "acceleration": "accelerometer",
    "strain": "strain",
    "strain gauge": "strain",
    "deflection": "deflection",
    "deflection gauge": "deflection",
    "temperature": "temperature",
    "thermometer": "temperature",
}
_SLUG = TypeAdapter(Slug)


def read_sensors(sheets: Mapping[str, Sheet]) -> tuple[Sensor, ...]:
    sheet = sheets["sensors"]
    gateways: dict[str, str] = {}
    owners: dict[str, str] = {}
    sensors, heard = [], set()
    for entry in sheet.entries():
        gateway = gateways.setdefault(folded(entry.text("gateway")), entry.text("gateway"))
        if _KINDS.get(folded(entry.text("kind")), "accelerometer") == "accelerometer":
            heard.add(gateway)  # even from a faulty row, so that one mistake is not reported as two
        if sensor := _sensor(entry, gateway, sheets):
            for channel in sensor.channels:
                if (owner := owners.setdefault(folded(channel), sensor.name)) != sensor.name:
                    entry.fail(f'sensor "{owner}" already has a channel "{channel}": rename one of the two')
            sensors.append(sensor)
    if sheet.readable and not sheet.rows:
        sheet.fail([None], "lists no sensor: add a row for each, with at least one accelerometer")
    _check_gateways(sheet, sensors, heard)
    return tuple(sensors)


def _sensor(entry: Entry, gateway: str, sheets: Mapping[str, Sheet]) -> Sensor | None:
    kind = entry.choice("kind", _KINDS, "accelerometer, strain, deflection or temperature")
    try:
        _SLUG.validate_python(gateway)
    except ValidationError:
        entry.fail(f'gateway "{gateway}" is no name: use up to 31 letters, digits, - and _, like g1')
    framed = sheets["members"].path is not None
    needs: dict[str, tuple[str, ...]] = {
        "joint": ("accelerometer", "deflection"),
        "member": ("strain", "deflection"),
    }
    along = entry.optional("along", None, 0, 1)
    if along is not None:
        needs = {"joint": (), "member": ("accelerometer", "strain", "deflection", "temperature")}
        if entry.text("joint"):
            entry.fail("it has both a joint and a place along a member: clear one of the two")
    yaw, pitch, roll = (entry.number(column, "°", -360, 360, 0.0) for column in ("yaw", "pitch", "roll"))
    places = {}
    for column, kinds in needs.items():
        if framed and kind in kinds and not entry.text(column):
            role = "at which it sits" if column == "joint" or along is not None else "for which it speaks"
            entry.fail(f"{column} is empty: give the {column} {role}")
        places[column] = (
            entry.reference(column, sheets[f"{column}s"], False) if framed else entry.text(column)
        )
    axes: tuple[str, ...] = ()
    if kind == "accelerometer" and (framed or entry.text("axes")):
        axes = directions(entry, "axes", ("x", "y", "z"), 'what it measures, like "z" or "x y z"')
    if not (entry.sound and kind):
        return None
    return Sensor(
        name=entry.name,
        kind=kind,
        gateway=gateway,
        joint=places["joint"] or None,
        member=places["member"] or None,
        axes=cast(tuple[Axis, ...], axes),
        along=along,
        turn_deg=(yaw, pitch, roll),
    )


def _check_gateways(sheet: Sheet, sensors: list[Sensor], heard: set[str]) -> None:
    channels, gauges = Counter[str](), Counter[str]()
    for sensor in sensors:
        gateway = sensor.gateway
        (channels if sensor.kind == "accelerometer" else gauges)[gateway] += len(sensor.channels)
        if gateway not in heard:
            remedy = "give it one, or move this gauge to a gateway that has one"
            sheet.fail([sensor.name], f'gateway "{gateway}" has no accelerometer: {remedy}')
    for counts, most, what in (
        (channels, MAX_CHANNELS, "accelerometer channels"),
        (gauges, MAX_GAUGES, "gauges"),
    ):
        for gateway, count in counts.items():
            if count > most:
                sheet.fail([None], f'gateway "{gateway}" has {count} {what}, over {most}: split it in two')
    if len(channels) > MAX_GATEWAYS:
        sheet.fail([None], f"names {len(channels)} gateways, over {MAX_GATEWAYS}: split the site in two")
