"""Keeps Python's own pauses short, in a process that is a hub and nothing else."""

import gc
import sys
import threading
import time
from itertools import count

SWITCH_S = 0.0005
COLLECT_S, WHOLE_EVERY = 1.0, 3600


def tune_interpreter() -> None:
    # Judging lets go of the interpreter at every query and large array. While a page is drawn or a baseline
    # grows, it would wait 5 ms each time to get it back.
    sys.setswitchinterval(SWITCH_S)
    # Every batch makes and frees thousands of small objects, and by default sets off a search of all.
    gc.set_threshold(50_000)
    threading.Thread(target=_collect, daemon=True).start()


def _collect() -> None:
    """New objects replace old ones, so they reach no threshold until a search of them is a long pause."""
    for turn in count(1):
        time.sleep(COLLECT_S)
        gc.collect(1 if turn % WHOLE_EVERY else 2)
