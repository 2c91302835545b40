"""Gateways from the sensors, and regions from the gateways."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from shared.site import Gateway, Site
from shared.site_files.members import UNPLACED
from shared.site_files.settings import GatewayChoices


def with_gateways(site: Site, choices: Mapping[str, GatewayChoices]) -> Site:
    """A gateway's region is the commonest among the members nearest to it, or else takes its name.

    A member without a region joins that of the nearest gateway.
    """
    present = dict.fromkeys(sensor.gateway for sensor in site.sensors)
    names = [name for name in dict.fromkeys([*choices, *present]) if name in present]
    nearest = list(zip(site.members, nearest_gateways(site), strict=True))
    gateways = {}
    for name in names:
        near = [member.region for member, gateway in nearest if gateway == name]
        given = Counter(region for region in near if region != UNPLACED)
        derived = given.most_common(1)[0][0] if given else name if near else None
        chosen = choices.get(name, GatewayChoices())
        region = derived if chosen.region is None else chosen.region or None
        gateways[name] = Gateway(name=name, region=region, sees=chosen.sees)
    homes = {name: gateway.region or name for name, gateway in gateways.items()}
    members = tuple(
        member.model_copy(update={"region": homes.get(name, "all")}) if member.region == UNPLACED else member
        for member, name in nearest
    )
    return changed(site, members=members, gateways=tuple(gateways.values()))


def changed(site: Site, **fields: object) -> Site:
    """Unlike `model_copy`, this carries over nothing that the site has cached."""
    return Site.model_validate({name: getattr(site, name) for name in Site.model_fields} | fields)


def nearest_gateways(site: Site) -> list[str]:
    """For each member, the gateway with the accelerometer nearest to its middle; "" if none is placed."""
    points = site.points_m
    placed = [sensor for sensor in site.sensors if sensor.kind == "accelerometer" and site.place_m(sensor)]
    if not placed:
        return [""] * len(site.members)
    places = np.array([site.place_m(sensor) for sensor in placed])
    middles = (np.add(points[member.start], points[member.end]) / 2 for member in site.members)
    # Rounded, so that a tie goes to the first sensor on every machine.
    return [placed[np.linalg.norm(places - middle, axis=1).round(6).argmin()].gateway for middle in middles]
