import socket
from contextlib import suppress

import pytest

from deploy.processes import LOOPBACK, free_port
from shared.model.bundle import Bundle
from shared.site import Gateway, Sensor, Site


@pytest.fixture(scope="session")
def model_of(tmp_path_factory):
    """Makes a bundle without SVMs, which is all that deploying needs."""

    def model_of(name="roof", gateways=("north", "south")):
        sensors = [
            sensor
            for gateway in gateways
            for sensor in (
                Sensor(name=f"{gateway} A", kind="accelerometer", gateway=gateway, axes=("x", "y", "z")),
                Sensor(name=f'{gateway} "Ø"\n', kind="accelerometer", gateway=gateway),
                Sensor(name=f"{gateway} S", kind="strain", gateway=gateway),
            )
        ]
        site = Site(name=name, sensors=sensors, gateways=[Gateway(name=gateway) for gateway in gateways])
        return Bundle.write(tmp_path_factory.mktemp(name), site, "baseline", {}, None).path

    return model_of


@pytest.fixture(scope="session")
def free_pair():
    """Finds a free port whose successor is free too, as the field broker needs."""

    def free_pair():
        while True:
            with suppress(OSError), socket.create_server((LOOPBACK, (port := free_port()) + 1)):
                return port

    return free_pair
