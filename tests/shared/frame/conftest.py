import pytest

from tests.support.brokers import require


@pytest.fixture(scope="module")
def opensees():
    try:
        from benchmarks import opensees
    except (ImportError, RuntimeError):
        require(False, "OpenSeesPy (with libblas3 and liblapack3)")
    return opensees
