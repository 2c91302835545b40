import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography import x509

from deploy.processes import python
from edge_node.settings import GatewaySettings
from fusion_center.settings import HubSettings
from fusion_center.web.server import check_web
from lamella.workflows.deploy import deploy
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.service.settings_files import read_settings
from tests.support.brokers import require

SOURCE = '[[sources]]\nkind = "iio"\ndevice = "d"\nchannels.accel_x = "north A.x"\n'


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, model_of):
    out = tmp_path_factory.mktemp("fresh") / "out"
    umask = os.umask(0)
    try:
        deploy(out, [model_of()], ["hub.example.org"])
    finally:
        os.umask(umask)
    return out


@pytest.fixture
def out(fresh, tmp_path):
    return shutil.copytree(fresh, tmp_path / "out")


def contents(folder, pattern="*"):
    files = (path for path in folder.rglob(pattern) if path.is_file() and path.suffix not in (".crl", ".whl"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def states(deployed):
    return {party.name: party.state for party in deployed.parties}


def test_each_machine_gets_settings_that_it_accepts_and_its_own_model(fresh):
    gateway = read_settings(GatewaySettings, fresh / "gateways" / "roof.north" / "gateway.toml")
    hub = read_settings(HubSettings, fresh / "hub" / "hub.toml")
    assert (gateway.name, gateway.broker.url) == ("north", "mqtts://hub.example.org:8883")
    assert Bundle.open(gateway.model).version == Bundle.open(fresh / "hub" / "models" / "roof").version
    assert hub.broker.tls_context().cert_store_stats()["x509_ca"] == 1


def test_keys_are_private_and_each_is_in_its_own_folder_alone(fresh):
    keys = {name: data for name, data in contents(fresh).items() if b"PRIVATE KEY" in data}
    assert sorted(keys) == [
        "authority/ca.key",
        "gateways/roof.north/gateway.key",
        "gateways/roof.south/gateway.key",
        "hub/broker/broker.key",
        "hub/hub.key",
    ]
    assert len(set(keys.values())) == len(keys)
    assert {(fresh / name).stat().st_mode & 0o777 for name in keys} == {0o600}
    assert fresh.stat().st_mode & 0o777 == 0o700


def test_no_certificate_is_too_new_for_a_clock_that_has_lost_the_date(fresh):
    for data in contents(fresh, "*.crt").values():
        assert x509.load_pem_x509_certificate(data).not_valid_before_utc == datetime.fromtimestamp(0, UTC)


def test_running_again_changes_nothing_and_keeps_what_was_edited(out):
    before = contents(out)
    assert deploy(out).notes == ()
    assert contents(out) == before

    (out / "hub" / "broker" / "acl").write_text("mine")
    assert "acl was edited" in deploy(out).notes[0]
    assert list(contents(out / "replaced").values()) == [b"mine"]
    assert contents(out).items() >= before.items()


def test_every_example_in_the_templates_is_sound(out):
    hub, north = out / "settings" / "hub.toml", out / "settings" / "roof.north.toml"
    hub.write_text(re.sub("(?m)^# (?!web.host)", "", hub.read_text()))  # a host needs a login too
    kinds = []
    for example in north.read_text().split("\n\n")[1:]:
        north.write_bytes(re.sub("(?m)^# ", "", example).replace("\n", "\r\n").encode("utf-8-sig"))
        assert states(deploy(out))["roof.north"] == "ready"
        kinds += [
            s.kind for s in read_settings(GatewaySettings, out / "gateways/roof.north/gateway.toml").sources
        ]
    assert kinds == ["adxl355", "iio", "shake", "cpsens", "mqtt-gauges", "iio-gauges"]
    assert read_settings(HubSettings, out / "hub" / "hub.toml").store.startswith("postgresql://")


def test_structures_and_gateways_come_and_go_without_disturbing_the_rest(out, model_of):
    keys = contents(out, "*.key")
    deployed = deploy(out, [model_of("bridge", ["north"]), model_of("roof", ["north", "east"])])

    assert list(states(deployed)) == ["hub", "broker", "roof.north", "roof.east", "bridge.north"]
    assert contents(out, "*.key").items() >= keys.items()
    assert "roof.south has left its model, and is revoked." in deployed.notes
    assert len(x509.load_pem_x509_crl((out / "hub" / "broker" / "revoked.crl").read_bytes())) == 1
    assert Bundle.open(next((out / "replaced").glob("*/roof"))).manifest.gateways == ("north", "south")
    with pytest.raises(InputError, match=r"choose from roof\.north, bridge\.north"):
        deploy(out, revoke=["north"])


def test_a_revoked_gateway_stays_so_until_it_is_renewed_by_name(out):
    deploy(out, revoke=["north"])
    assert states(deploy(out, renew=["all"]))["roof.north"] == "revoked"
    assert not (out / "gateways" / "roof.north" / "gateway.key").exists()
    deployed = deploy(out, renew=["roof/north"], days=30)
    assert states(deployed)["roof.north"] == "no sources"
    assert "use --renew roof.north" in deployed.notes[0]


def test_a_new_address_renews_the_brokers_certificate_alone(out):
    before = contents(out, "*.crt")
    assert deploy(out, hosts=["2001:db8::1"]).broker == "mqtts://[2001:db8::1]:8883"
    assert [name for name, data in contents(out, "*.crt").items() if data != before[name]] == [
        "hub/broker/broker.crt"
    ]


@pytest.mark.parametrize(
    ("own", "options", "words"),
    [
        (SOURCE.replace("A.x", "B.x"), {}, r"roof\.north\.toml: gateway north has no channel"),
        (SOURCE + "rat_hz = 1", {}, "rat_hz: no such setting"),
        ("[[sources]", {}, "not TOML"),
        ('[broker]\nurl = "mqtt://127.0.0.1"', {}, "sets broker"),
        (SOURCE, {"hosts": ["hub.local\nlistener 1883"]}, "is no host"),
        (SOURCE, {"hosts": ["mqtts://hub:8883"]}, "is no host"),
        (SOURCE, {"readers": ["a/../b"]}, "readers"),
        (SOURCE, {"days": 0}, "days"),
        (SOURCE, {"revoke": ["south", "west"]}, "'west' names no one party"),
        (SOURCE, {"revoke": ["hub"]}, "add --renew hub"),
    ],
    ids=range(10),
)
def test_bad_input_is_refused_and_changes_nothing(out, own, options, words):
    (out / "settings" / "roof.north.toml").write_text(own)
    before = contents(out)
    with pytest.raises(InputError, match=words):
        deploy(out, **options)
    assert contents(out) == before


def test_a_lost_authority_is_never_quietly_replaced(out):
    shutil.rmtree(out / "authority")
    with pytest.raises(InputError, match="restore it from your backup"):
        deploy(out)


def test_a_strangers_folder_is_left_alone(tmp_path, model_of):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="holds other things"):
        deploy(tmp_path, [model_of()], ["hub.local"])


def test_the_command_speaks_json_and_shows_no_key(out):
    (out / "settings" / "roof.north.toml").write_text(SOURCE)
    command = python("lamella", "deploy", "--out", out, "--revoke", "south", "--json")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [party["state"] for party in json.loads(done.stdout)["parties"]] == ["ready"] * 3 + ["revoked"]
    assert "KEY" not in done.stdout + done.stderr


def test_the_wheel_holds_the_whole_program(fresh, tmp_path):
    zipfile.ZipFile(next((fresh / "hub").glob("lamella-*-py3-none-any.whl"))).extractall(tmp_path)
    assert (tmp_path / "deploy" / "field" / "common.sh").exists()
    assert "lamella = lamella.cli:main" in next(tmp_path.glob("*.dist-info/entry_points.txt")).read_text()
    script = "import lamella.workflows.edge as edge, edge_node; print(edge.__file__, edge_node.__file__)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert all(Path(file).is_relative_to(tmp_path) for file in found)


def test_the_install_scripts_parse_and_install_no_bare_name(fresh):
    for script in (fresh / "hub" / "install.sh", fresh / "gateways" / "roof.north" / "install.sh"):
        subprocess.run(["sh", "-n", script], check=True)
        installs = [line for line in script.read_text().splitlines() if 'pip" install' in line]
        assert installs
        assert all('"$wheel' in line for line in installs)


def test_systemd_accepts_the_units_and_finds_them_hardened(fresh, tmp_path):
    require(shutil.which("systemd-analyze"), "systemd")
    for unit in [*fresh.glob("hub/*.service"), *fresh.glob("gateways/roof.north/*.service")]:
        # It checks that the program exists, as it does only once installed.
        (tmp_path / unit.name).write_text(
            re.sub(r"(?m)^ExecStart=\S+", "ExecStart=/bin/sh", unit.read_text())
        )
    units = sorted(tmp_path.iterdir())
    assert ["WatchdogSec=" in unit.read_text() for unit in units] == [False, True, True]

    verified = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (verified.returncode, "lamella" in verified.stderr) == (0, False), verified.stderr
    rated = subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=20", *units], stdout=-1
    )
    assert rated.returncode == 0, rated.stdout.decode()


@pytest.mark.parametrize(
    "own", ["web.host = 'h'\nweb.users.a = '{}'", "[web]\nhost = 'h'\n[web.users]\na = '{}'"]
)
def test_a_page_for_other_machines_gets_tls_and_no_plain_password(out, own):
    (out / "settings" / "hub.toml").write_text(own.format("long enough to do"))
    assert states(deploy(out))["page"] == "ready"
    written = contents(out)
    assert not any(b"long enough to do" in content for content in written.values())
    check_web(read_settings(HubSettings, out / "hub" / "hub.toml").web)
    deploy(out)
    assert contents(out) == written


def test_revoking_a_gateway_changes_nothing_that_runs_but_the_broker(out):
    assert not any(party.changed for party in deploy(out).parties)
    assert {p.name for p in deploy(out, revoke=["north"]).parties if p.changed} == {"broker", "roof.north"}


def test_every_machine_installs_the_versions_that_were_tested(fresh, pytestconfig):
    for folder in (fresh / "hub", fresh / "gateways" / "roof.north"):
        assert (folder / "constraints.txt").read_text() == (
            pytestconfig.rootpath / "constraints.txt"
        ).read_text()
        assert '-c constraints.txt "$wheel' in (folder / "install.sh").read_text()


@pytest.mark.parametrize("present", [False, True])
def test_the_acl_is_private_and_goes_through_the_plugin_where_mosquitto_has_one(fresh, tmp_path, present):
    settings, plugin = shutil.copy(fresh / "hub/broker/mosquitto.conf", tmp_path), tmp_path / "acl.so"
    if present:
        plugin.touch()
    function = re.search(r"(?ms)^use_acl_plugin\(\).*?^}", (fresh / "hub/install.sh").read_text())[0]
    subprocess.run(["sh", "-euc", f'{function}\nuse_acl_plugin "$@"', "sh", settings, plugin], check=True)
    lines = [line for line in (tmp_path / "mosquitto.conf").read_text().splitlines() if "acl" in line]
    assert lines == ([f"global_plugin {plugin}", "plugin_opt_acl_file acl"] if present else ["acl_file acl"])
    assert (fresh / "hub/broker/acl").stat().st_mode & 0o077 == 0
