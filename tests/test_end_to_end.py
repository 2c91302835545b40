"""Real gateways, broker and hub: live commissioning, roll-out, and a finding from all four indicators."""

from contextlib import ExitStack

import pytest

from deploy.processes import Child, python
from lamella.workflows.simulate import simulate
from shared.errors import InputError
from shared.model.bundle import Bundle
from simulator.scenario import Scenario
from tests.support.commands import lamella_json
from tests.support.structures import SEED, tower
from tests.support.waiting import until

LEG = "A0-A1"  # its loss moves both gauges, and bends the line of sensors by more than healthy windows do
GATEWAY = """
name = "{name}"
model = "installed"
state = "state"
broker.url = "{url}"
[[sources]]
kind = "replay"
folder = "{name}"
speed = 0
"""


@pytest.mark.parametrize(
    "broker", ["mosquitto", pytest.param("embedded_broker", marks=pytest.mark.slow)], indirect=True
)
def test_a_new_site_is_commissioned_live_and_then_finds_damage(broker, tmp_path):
    site, model, store = tower(LEG), tmp_path / "model", tmp_path / "hub.db"
    for path in (model, tmp_path / "installed"):
        Bundle.write(path, site, "frame", {}, None)

    def record(file, hours, damage):
        for path in simulate(
            site, tmp_path / "scratch", hours, Scenario(damage, temperature_c=15), seed=SEED
        ):
            path.rename(tmp_path / path.stem / file)

    def status():
        return lamella_json("status", "--store", store)

    with ExitStack() as stack:
        hub = python(
            "lamella", "hub", "--model", model, "--store", store, "--broker", broker.url, "--port", 0
        )
        children = [stack.enter_context(Child(hub, tmp_path / "hub.log"))]
        for gateway in site.gateways:
            (tmp_path / gateway.name).mkdir()
            settings = tmp_path / f"{gateway.name}.toml"
            settings.write_text(GATEWAY.format(name=gateway.name, url=broker.url))
            children.append(
                stack.enter_context(
                    Child(python("lamella", "edge", "--config", settings), settings.with_suffix(".log"))
                )
            )

        record("1.csv", 2, {})
        until(lambda: status()["decisions_stored"] == 3 * 70, 120, ignoring=Exception)
        assert status()["structures"][0]["state"] == "unknown"
        (baseline,) = lamella_json("commission", "--model", model, "--store", store, "--live", "--now")
        assert baseline["windows"] == 70
        version = Bundle.open(model).version
        until(
            lambda: {gateway["model"] for gateway in status()["structures"][0]["gateways"]} == {version}, 120
        )

        record("2.csv", 1, {LEG: 0.8})
        until(lambda: status()["decisions_stored"] == 3 * 105, 120)
        (finding,) = status()["structures"][0]["findings"]
        assert (finding["member"], finding["grade"]) == (LEG, "severe")
        assert finding["indicators"] == ["deflection", "strain", "svm", "curvature"]
        with pytest.raises(InputError, match="graded damaged"):
            lamella_json("commission", "--model", model, "--store", store, "--live", "--now")
        assert not any("WARNING" in child.output() for child in children)
