import socket
import ssl
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fusion_center.web.guard import MAX_BODY_BYTES
from fusion_center.web.server import check_web, serving
from fusion_center.web.settings import WebSettings
from shared.errors import InputError
from shared.service.settings_files import settings_from
from tests.support.history import add_structure

USERS = {"opérateur": "a long pass:wörd"}
LOGIN = next(iter(USERS.items()))
ACKNOWLEDGE = "/api/alerts/1/acknowledge"


@pytest.fixture(autouse=True)
def an_alert(store):
    with store.write() as db:
        add_structure(db)
        db.alerts.begin("dome", "damage", "minor", ("105",), "Member 105")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a login"),
        ({"host": ""}, "needs a login"),
        ({"host": "::"}, "needs a login"),
        ({"tls_proxy": True}, "needs a login"),
        ({"users": {"a": "$argon2id$secret, cut short"}}, "damaged"),
        ({"users": {"a": "secret"}}, "too short"),
        ({"users": {"a:b": "long enough to do"}}, "colon"),
        ({"cert": "hub.crt"}, "both cert and key"),
    ],
)
def test_unsafe_settings_are_refused_without_showing_a_password(fields, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        settings_from(WebSettings, fields, "hub.toml")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ("localhost:8080", "LOCALHOST", "127.0.0.1:1", "[::1]:8080")),
        *((host, 421) for host in ("other.example", "localhost.other.example", "127.0.0.1.example", "[", "")),
    ],
)
def test_without_a_login_it_answers_only_to_loopback_names(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),  # another port of this machine
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({}, 200),
    ],
)
def test_other_sites_cannot_act(client, headers, status):
    assert client.post(ACKNOWLEDGE, json={}, headers=headers).status_code == status
    assert (client.get("/api/alerts/1").json()["alert"]["acknowledged_s"] is not None) == (status == 200)


def test_a_large_or_endless_body_is_refused(client):
    assert client.post(ACKNOWLEDGE, json={"note": "x" * MAX_BODY_BYTES}).status_code == 413
    streamed = client.post(ACKNOWLEDGE, content=iter([b"{}"]), headers={"Content-Type": "application/json"})
    assert streamed.status_code == 413


@pytest.mark.parametrize("path", ["/", "/api/structures", "/missing", "/static/live.js"])
def test_every_answer_forbids_frames_outside_scripts_and_caches(client, path):
    headers = client.get(path).headers
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
        headers["content-security-policy"].split("; ")
    )
    assert headers["cache-control"] == "no-store"
    assert "access-control-allow-origin" not in headers


def test_a_login_guards_all_but_the_health_check_and_signs_the_note(client_of, store):
    client = client_of(store, users=USERS)
    for path in ("/", "/metrics", "/openapi.json", "/api/alerts.csv", "/static/live.js", "/plotly.js"):
        assert client.get(path).status_code == 401
    assert client.get("/", auth=(LOGIN[0], "wrong")).status_code == 401
    assert client.get("/", headers={"Authorization": "Basic ?"}).status_code == 401
    assert client.get("/health").json() == {"healthy": True}
    assert client.post(ACKNOWLEDGE, json={}, auth=LOGIN, headers={"Host": "hub.example"}).status_code == 200
    assert client.get("/api/alerts/1", auth=LOGIN).json()["events"][-1]["by"] == LOGIN[0]


def test_logins_in_the_clear_are_refused_unless_a_proxy_provides_tls():
    with pytest.raises(InputError, match=r"unencrypted.*tls_proxy"):
        check_web(WebSettings(host="0.0.0.0", users=USERS))
    check_web(WebSettings(host="0.0.0.0", users=USERS, tls_proxy=True))


def test_a_hub_has_no_demo_controls(client):
    assert client.post("/demo/damage", json={"member": "105", "loss": 0.5}).status_code == 404
    assert "demo" not in (client.get("/structures/dome").text + client.get("/openapi.json").text).lower()


def test_a_port_in_use_is_named(store):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        serving(store, WebSettings(port=taken.getsockname()[1])).__enter__()


def test_it_serves_over_tls(store, tmp_path):
    settings = WebSettings(host="localhost", port=0, users=USERS, cert=tmp_path / "c", key=tmp_path / "k")
    with pytest.raises(InputError, match="PEM"):
        serving(store, settings).__enter__()
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    settings.cert.write_bytes(made.sign(key, hashes.SHA256()).public_bytes(pem))
    settings.key.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with serving(store, settings) as address:
        trust = ssl.create_default_context(cafile=settings.cert)
        answer = httpx.get(address, auth=LOGIN, verify=trust, trust_env=False, timeout=60)
    assert address.startswith("https://")
    assert "dome" in answer.text
