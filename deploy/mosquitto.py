"""The field broker's settings. Their paths are relative to the folder that Mosquitto is started in."""

from collections.abc import Collection

from deploy.plan import HUB, Plan, reader_name
from deploy.processes import LOOPBACK
from shared.protocol import topics
from shared.protocol.link import is_loopback

MAX_PACKET_BYTES = 2**26 + 2**10  # the largest message, and its topic

_TLS = """cafile ca.crt
certfile broker.crt
keyfile broker.key
crlfile revoked.crl
tls_version tlsv1.2
require_certificate true
use_identity_as_username true"""


def settings(plan: Plan) -> str:
    only = f" {LOOPBACK}" if all(map(is_loopback, plan.hosts)) else ""
    return f"""allow_anonymous false
acl_file acl
# Gateways keep each decision until the hub has it, so the broker need keep nothing.
persistence false
max_packet_size {MAX_PACKET_BYTES}
max_queued_messages 20000
set_tcp_nodelay true
log_dest stderr

# For gateways and readers. Whoever could choose a client id could take another's, and so disconnect it.
listener {plan.port}{only}
{_TLS}
use_username_as_clientid true

# For the hub, whose processes share one certificate.
listener {plan.local_port} {LOOPBACK}
{_TLS}
"""


def acl(plan: Plan, revoked: Collection[str]) -> str:
    """Whatever it does not list is denied."""
    published = [f"{topics.HUB}/#", topics.state("+")]
    rules = {
        HUB: [
            f"read {topics.up('+', '+', '+')}",
            f"write {topics.down('+', '+', '+')}",
            *(f"readwrite {topic}" for topic in published),
        ]
    }
    for name, (structure, gateway) in plan.gateways.items():
        rules[name] = [
            f"write {topics.up(structure, gateway, '+')}",
            f"read {topics.down(structure, gateway, '+')}",
        ]
    for reader in plan.readers:
        rules[reader_name(reader)] = [f"read {topic}" for topic in published]
    return "\n".join(
        f"user {name}\n" + "".join(f"topic {rule}\n" for rule in allowed)
        for name, allowed in rules.items()
        if name not in revoked
    )
