import pytest
from argon2 import PasswordHasher, profiles
from fastapi.testclient import TestClient

from fusion_center.store import Store
from fusion_center.web import passwords
from fusion_center.web.app import create_app
from fusion_center.web.settings import WebSettings
from tests.support.paper import paper_bundle, watched


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def store(tmp_path):
    """Its clock stands at `store.now_s`."""
    with Store(tmp_path / "hub.db", create=True) as made:
        made.now_s, made.clock = 1.8e9, lambda: made.now_s
        yield made


@pytest.fixture(scope="session")
def client_of():
    def client(store, **settings):
        return TestClient(create_app(store, WebSettings(**settings)), "http://localhost")

    return client


@pytest.fixture
def client(client_of, store):
    return client_of(store)


@pytest.fixture
def dome(tmp_path_factory, tmp_path):
    """A hub that has found member 105 damaged."""
    return watched(paper_bundle(tmp_path_factory), tmp_path / "dome.db")
