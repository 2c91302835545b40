import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.brokers", "tests.support.postgres", "tests.support.structures"]

# Absolute, since tests change folder.
REAL_DATA = Path(os.environ.get("LAMELLA_DATA") or Path(__file__).parents[2] / "shared" / "data").absolute()

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_report_header():
    return f"real recordings: {REAL_DATA if REAL_DATA.is_dir() else 'absent, so their tests skip'}"


@pytest.fixture(scope="session")
def real_data():
    """Other people's recordings, which are read in place and are no part of the project."""
    if not REAL_DATA.is_dir():
        outcome = pytest.fail if os.environ.get("LAMELLA_DATA") else pytest.skip
        outcome(f"the real recordings are not in {REAL_DATA}: set LAMELLA_DATA to their folder")
    return REAL_DATA
