"""The `paper` example, trained once for a whole run of the tests, and a hub's store that has watched it."""

from functools import cache

import pytest

from lamella.workflows.offline import Offline
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from simulator.scenario import PAPER, Scenario
from simulator.simulation import Simulation
from tests.support.history import WINDOW_S
from tests.support.hub import Bench
from tests.support.once import shared_folder

HEALTHY_WINDOWS, DAMAGED_WINDOWS = 40, 10


def paper_bundle(tmp_path_factory):
    """It lies where a demo finds it if XDG_CACHE_HOME is `bundle.path.parents[1]`."""
    with shared_folder(tmp_path_factory, "cache") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        return commissioned_example("paper", 0)


def watched(bundle, location, damaged=True):
    """A Bench that has seen the dome healthy, and then, if `damaged`, with half of member 105 gone."""
    bench = Bench(location, bundle)
    bench.turn([bench.status(gateway) for gateway in bundle.manifest.gateways])
    for window in _decisions(bundle.path)[: None if damaged else HEALTHY_WINDOWS]:
        bench.now_s += WINDOW_S
        bench.turn([bench.decision(gateway, **fields) for gateway, fields in window])
    return bench


@cache
def _decisions(path):
    bundle = Bundle.open(path)
    simulation, offline, windows = Simulation(bundle.site, PAPER, 0, 1), Offline(bundle), []
    for number in range(HEALTHY_WINDOWS + DAMAGED_WINDOWS):
        if number == HEALTHY_WINDOWS:
            simulation.scenario = Scenario({"105": 0.5})
        made = [(g, d) for g, (block,) in simulation.step().items() for d in offline.decide(g, block)]
        windows.append([(g, {key: value for key, value in d if key != "time_s"}) for g, d in made])
    return windows
