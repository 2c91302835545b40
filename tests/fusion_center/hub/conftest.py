import pytest

from tests.support.hub import Bench, Echo, bare_bundle


@pytest.fixture
def echo(monkeypatch):
    monkeypatch.setattr("fusion_center.monitoring.judge.Monitor", Echo)


@pytest.fixture
def bench_at(tmp_path, echo):
    benches = []

    def make(location=tmp_path / "hub.db", **options):
        benches.append(Bench(location, bare_bundle(tmp_path / "model"), **options))
        return benches[-1]

    yield make
    for bench in benches:
        bench.store.close()


@pytest.fixture
def bench(bench_at):
    return bench_at()
