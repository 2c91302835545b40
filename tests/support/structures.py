"""A small 3D tower with three gateways: quick to train, and unlike the dome."""

import math

import pytest

from lamella.workflows.trials import Trials, commissioned
from shared.model.bundle import MANIFEST, Bundle
from shared.site import Gateway, Joint, Mass, Member, Sampling, Sensor, Site, Support
from simulator.dome import pipe
from simulator.scenario import FIELD
from tests.support.once import shared_folder

SEED = 5


def tower(gauged="A1-A2"):
    """Three storeys on a triangle. The first gateway's accelerometers stand in a line up one leg."""
    joints = [
        Joint(name=f"{corner}{floor}", x_m=2 * math.cos(turn), y_m=1.6 * math.sin(turn), z_m=3 * floor)
        for floor in range(4)
        for corner, turn in zip("ABC", (0, 2, 4.3), strict=True)
    ]
    members = [
        Member(name=f"{start}-{end}", start=start, end=end, section=section, region=corner)
        for floor in (1, 2, 3)
        for corner, next_corner in zip("ABC", "BCA", strict=True)
        for start, end, section in (
            (f"{corner}{floor - 1}", f"{corner}{floor}", "leg"),
            (f"{corner}{floor - 1}", f"{next_corner}{floor}", "brace"),
        )
    ]
    members += [
        Member(
            name=f"{a}{floor}-{b}{floor}", start=f"{a}{floor}", end=f"{b}{floor}", section="brace", region=a
        )
        for floor in (1, 2, 3)
        for a, b in zip("ABC", "BCA", strict=True)
    ]
    placed = {"ga": ("A1", "A2", "A3"), "gb": ("B1", "B3"), "gc": ("C2", "C3")}
    sensors = [
        Sensor(name=f"at{joint}", kind="accelerometer", gateway=gateway, joint=joint, axes=("x", "y"))
        for gateway, own in placed.items()
        for joint in own
    ]
    sensors += [Sensor(name=f"t{gateway}", kind="temperature", gateway=gateway) for gateway in placed]
    sensors += [
        Sensor(name="strain", kind="strain", gateway="ga", member=gauged),
        Sensor(name="sag", kind="deflection", gateway="ga", member=gauged, joint=gauged[-2:]),
    ]
    return Site(
        name="tower",
        sampling=Sampling(rate_hz=20, window_samples=2048),
        joints=joints,
        sections=[pipe("leg", 0.14, 0.005), pipe("brace", 0.09, 0.004)],
        members=members,
        supports=[Support(joint=f"{corner}0") for corner in "ABC"],
        masses=[Mass(joint=joint.name, kg=6000) for joint in joints[3:]],
        sensors=sensors,
        gateways=[Gateway(name=f"g{region.lower()}", region=region) for region in "ABC"],
    )


@pytest.fixture(scope="session")
def tower_bundle(tmp_path_factory):
    """Commissioned on the tower that SEED builds. Copy it before changing it."""
    with shared_folder(tmp_path_factory, "tower") as folder:
        if (folder / MANIFEST).exists():
            return Bundle.open(folder)
        return commissioned(tower(), FIELD, SEED, folder)


@pytest.fixture
def trials(tower_bundle):
    return Trials(tower_bundle, FIELD, SEED)
