"""The paper's recipe: each sensor's normalised db4 level-5 energies, an RBF SVM, and a vote."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from shared.arrays import Floats
from shared.signals.blocks import Block
from shared.signals.features import packet_energies
from shared.site import Site
from simulator.conditions import Conditions
from simulator.scenario import Scenario
from simulator.simulation import Simulation

HEALTHY = "healthy"
RECORDS = 10  # of each state


def features(sensors: Sequence[Floats]) -> Floats:
    """From each sensor's (channels, samples) to (sensors, features)."""
    energies = np.array([packet_energies(each, "db4", 5).ravel() for each in sensors])
    return energies / energies.sum(axis=1, keepdims=True)


def simulated_features(site: Site, blocks: Sequence[Block]) -> Floats:
    columns = {name: block.samples[:, at] for block in blocks for at, name in enumerate(block.channels)}
    sensors = (sensor for sensor in site.sensors if sensor.kind == "accelerometer")
    return features([np.array([columns[channel] for channel in sensor.channels]) for sensor in sensors])


class Recipe:
    def __init__(self, windows: Floats, labels: Sequence[str]) -> None:
        """`windows` is (windows, sensors, features)."""
        self._machines = [
            make_pipeline(StandardScaler(), SVC(C=10)).fit(rows, labels) for rows in windows.swapaxes(0, 1)
        ]

    @classmethod
    def on_frame(cls, site: Site) -> "Recipe":
        """Trained as in the paper: on the frame model, healthy and with each member at 50% loss."""
        simulation, windows, labels = Simulation(site, Conditions(model_error=0)), [], []
        for label in (HEALTHY, *(member.name for member in site.watched)):
            simulation.scenario = Scenario({} if label == HEALTHY else {label: 0.5})
            for _ in range(RECORDS):
                windows.append(simulated_features(site, [own[0] for own in simulation.step().values()]))
                labels.append(label)
        return cls(np.array(windows), labels)

    def vote(self, windows: Sequence[Floats]) -> str:
        """Of every sensor in every window."""
        pairs = zip(self._machines, np.swapaxes(windows, 0, 1), strict=True)
        return Counter(vote for machine, rows in pairs for vote in machine.predict(rows)).most_common(1)[0][0]
