import json
import shutil

import pytest

from tests.released.recordings import FILES


@pytest.fixture
def stored(tmp_path):
    """A copy of what release 0.1.0 wrote, since opening it may migrate it."""
    return shutil.copytree(FILES, tmp_path / "stored")


@pytest.fixture(scope="session")
def expected():
    """What that release read from its own files."""
    return json.loads((FILES / "expected.json").read_text())
