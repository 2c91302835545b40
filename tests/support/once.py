"""What is costly to make is made once for a whole run of the tests, by whichever worker needs it first."""

import fcntl
import os
from contextlib import contextmanager


def run_folder(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@contextmanager
def shared_folder(tmp_path_factory, name):
    """Yields a path that every worker knows. The others wait while one of them holds it."""
    folder = run_folder(tmp_path_factory) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder
