"""The hub's own pace, without the diagnosis and the broker, with every window judged and stored."""

import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.telling.stand_in import MEMBERS, WINDOW_S, hand_hub
from fusion_center.hub import BATCH

STRUCTURES, WINDOWS = 250, 16
DAMAGED_EVERY = 10


def rate(structures: int, windows: int, backlog: bool) -> float:
    """Decisions for each second of processor time."""
    names = [f"s{number}" for number in range(structures)]
    with tempfile.TemporaryDirectory() as folder, hand_hub(Path(folder), names) as hub:
        hub.turn()
        while hub.fleet.due:
            hub.turn(chores=False)
        start_s, spent_s = hub.now_s, 0.0
        for some in [range(windows)[::-1]] if backlog else [[window] for window in range(windows)]:
            hub.now_s = start_s + (some[0] + 1) * WINDOW_S
            letters = [
                hub.letter(name, gateway, seq, start_s + seq * WINDOW_S, 0.5 * (number % DAMAGED_EVERY == 0))
                for seq in some
                for number, name in enumerate(names)
                for gateway in MEMBERS
            ]
            began_s = time.process_time()
            for first in range(0, len(letters), BATCH):
                hub.turn(letters[first : first + BATCH], chores=False)
            hub.turn(after_s=2)
            while hub.fleet.due:
                hub.turn(chores=False)
            spent_s += time.process_time() - began_s
        with hub.store.read() as db:
            if any(len(db.assessments.page(name, limit=2 * windows)) != windows for name in names):
                raise RuntimeError("a window was not judged")
    return structures * windows * len(MEMBERS) / spent_s


def measure() -> list[Figure]:
    return [
        Figure(
            "stand-in monitor, window by window: decisions a CPU second", rate(STRUCTURES, WINDOWS, False)
        ),
        Figure("stand-in monitor, backlogs newest first: decisions a CPU second", rate(10, 400, True)),
    ]
