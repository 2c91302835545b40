"""A short gap or a lone spike costs only the samples that it touches. Too many make a channel's fault."""

import numpy as np

from edge_node.windowing.filling import fill, holes
from edge_node.windowing.quality import LARGEST, ChannelChecks, check_channels
from shared.arrays import Flags, Floats
from shared.protocol.decision import FaultKind

LONGEST_GAP = 128  # samples at the site's rate, and an eighth of a window at most
MOST_LOST = 0.2  # of one channel's window
SPIKE_REACH = 3  # samples on each side of a spike's peak, over which a converter's filter spreads it
SPIKING_WINDOWS = 4  # so many in a row with a spike are a fault
MANY_INVALID = 8  # single invalid samples in a window, where the other channels have hardly any


def longest_gap(window_samples: int) -> float:
    """In samples at the site's rate."""
    return min(LONGEST_GAP, window_samples / 8)


class Mender:
    def __init__(self, channels: int, window_samples: int) -> None:
        self._window_samples = window_samples
        self._spiky = np.zeros(channels, int)  # windows in a row

    def forget(self) -> None:
        self._spiky[:] = 0

    def mend(self, raw: Floats) -> tuple[dict[int, FaultKind], Flags | None]:
        """Mends one window's (channels, samples) in place. Returns the faults, and what was lost."""
        ratio = raw.shape[1] / self._window_samples
        faults, spikes = checked = check_channels(raw)
        holed = [row for row, kind in faults.items() if kind == "non-finite"]
        if not holed and not spikes:
            self.forget()
            return faults, None
        lost = np.array([~(np.abs(row) < LARGEST) for row in raw])
        self._check_holed(raw, lost, holed, checked, longest_gap(self._window_samples) * ratio)

        self._spiky = np.where(np.isin(np.arange(len(raw)), list(spikes)), self._spiky + 1, 0)
        for row, peaks in spikes.items():
            if self._spiky[row] >= SPIKING_WINDOWS:
                faults[row] = "spiking"
            else:
                touched = peaks[:, None] + np.arange(-SPIKE_REACH, SPIKE_REACH + 1)
                lost[row, touched.clip(0, raw.shape[1] - 1)] = True

        working = [row for row in range(len(raw)) if row not in faults]
        if any(lost[row].any() for row in working):
            for row in working:
                raw[row, lost[row]] = np.nan
            fill([raw[row] for row in working], ratio)
        return faults, lost

    def _check_holed(
        self, raw: Floats, lost: Flags, rows: list[int], checked: ChannelChecks, longest: float
    ) -> None:
        """A channel that has lost little is judged by the samples that it has."""
        lengths = [holes(row)[1] for row in lost]
        singles = np.array([np.count_nonzero(each == 1) for each in lengths])
        usual = np.sort(singles)[(len(singles) - 1) // 2]
        shared = lost.all(axis=0).sum()
        for row in rows:
            if lengths[row].sum() > MOST_LOST * raw.shape[1] or lengths[row].max() > longest + 0.5:
                if 2 * shared > lengths[row].sum():
                    checked.faults[row] = "gapped"
            elif singles[row] < MANY_INVALID + 4 * usual:
                del checked.faults[row]
                kept = np.flatnonzero(~lost[row])
                faults, spikes = check_channels(raw[row, kept][None])
                if faults:
                    checked.faults[row] = faults[0]
                elif spikes:
                    checked.spikes[row] = kept[spikes[0]]
