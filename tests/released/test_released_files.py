"""The site files, settings and messages of 0.1.0 mean what they meant."""

import json

import pytest

import lamella
from shared.protocol import messages
from shared.service.settings_files import read_settings
from tests.released.comparing import assert_holds, fields_of
from tests.released.recordings import FILES

MESSAGES = sorted((FILES / "messages").iterdir())


@pytest.mark.parametrize("name", ["tower", "footbridge", "sensors-only"])
def test_a_site_reads_the_same(stored, expected, name):
    assert_holds(lamella.read_site(stored / "sites" / name).model_dump(mode="json"), expected["sites"][name])


@pytest.mark.parametrize(
    ("name", "kind"), [("gateway.toml", lamella.GatewaySettings), ("hub.toml", lamella.HubSettings)]
)
def test_settings_read_the_same(stored, expected, name, kind):
    read = read_settings(kind, stored / name).model_dump_json()
    assert_holds(json.loads(read.replace(f"{stored}/", "")), expected[name])


@pytest.mark.parametrize("file", MESSAGES, ids=lambda file: file.stem)
def test_a_message_is_understood(file):
    kind = getattr(messages, file.stem.split("-")[0])
    assert_holds(messages.decode(kind, file.read_bytes()).model_dump(), fields_of(file))
