"""The connection to an MQTT broker, as gateways, sources and the hub all use it.

Messages travel at QoS 0 in clean sessions. A broker's PUBACK does not mean that anyone has the message,
so whatever must arrive is repeated until the other end says so, and nothing is kept here for later.
A large message between a gateway and the hub travels in `pieces`, which callers never see.
"""

import ipaddress
import logging
import socket
import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from shared.errors import InputError
from shared.protocol import topics as gateway_topics
from shared.protocol.pieces import WHOLE_BYTES, Pieces
from shared.site import Part

log = logging.getLogger(__name__)

PORTS = {"mqtt": 1883, "mqtts": 8883}
MAX_UNSENT = 10_000  # messages that may wait for a slow socket
REMIND_S = 0.5


def _anchor(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), path.expanduser())


# A path in a settings file, relative to the `folder` in the validation context.
LocalPath = Annotated[Path, AfterValidator(_anchor)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Broker(Part):
    """Where the broker is, and the certificates that each side shows."""

    url: str = "mqtt://127.0.0.1:1883"
    ca: LocalPath | None = None  # the system's authorities if not given
    cert: LocalPath | None = None
    key: LocalPath | None = None
    keepalive_s: int = Field(30, ge=1, le=3600)  # a silent link is given up after twice this

    @classmethod
    def at(cls, url: str, ca: Path | None = None, cert: Path | None = None, key: Path | None = None) -> Self:
        """From a command's options. Raises InputError."""
        try:
            return cls(url=url, ca=ca, cert=cert, key=key)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or PORTS[urlsplit(self.url).scheme]

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if "@" in self.url:
            raise ValueError("the broker's URL takes no user or password: give cert and key instead")
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in PORTS and parts.port != 0 and parts.path in ("", "/")
            sound = sound and bool(self.host.encode("idna"))
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(f"{self.url!r} is no broker: write mqtts://HOST:8883 or mqtt://127.0.0.1:1883")
        if not self.tls and not is_loopback(self.host):
            raise ValueError(
                f"plain MQTT stays on this machine: use mqtts://{self.host} with ca, cert and key"
            )
        if not self.tls and (self.ca or self.cert or self.key):
            raise ValueError("certificates are given but the broker's URL is plain: begin it with mqtts://")
        if self.key and not self.cert:
            raise ValueError("a key is given without its certificate: give cert too")
        return self

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.cert:
                context.load_cert_chain(self.cert, self.key, password="")  # never prompt a service
        except OSError as error:
            files = ", ".join(str(path) for path in (self.ca, self.cert, self.key) if path)
            raise InputError(
                f"cannot load {files} ({error.strerror}): give the PEM files that `lamella deploy` wrote"
            ) from None
        return context

    def certificate_expires_s(self) -> float | None:
        if not self.cert:
            return None
        # The standard library shows a certificate's dates in public only if it is an authority's or a peer's.
        fields = ssl._ssl._test_decode_cert(str(self.cert))  # type: ignore[attr-defined]
        return float(ssl.cert_time_to_seconds(fields["notAfter"]))


class Link:
    """Connects in the background, and again after every loss. Use it in a `with` block.

    `on_message(topic, payload)` and `on_connect()` run on the network thread, so they should be brief.
    `on_connect` follows every connection, once the subscriptions hold. The broker publishes `will`
    (topic, payload), retained, if the link ends in any way but `close`. With `retained` False, the old
    messages that a broker hands to a new subscriber are ignored.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        subscriptions: Sequence[str] = (),
        on_message: Callable[[str, bytes], object] = lambda topic, payload: None,
        on_connect: Callable[[], object] = lambda: None,
        will: tuple[str, bytes] | None = None,
        retained: bool = True,
    ) -> None:
        self.broker = broker
        self.problem: str | None = None  # why there is no connection
        self._topics = set(subscriptions)
        self._on_message, self._on_connect = on_message, on_connect
        self._ready, self._down = threading.Event(), threading.Event()
        self._retained = retained
        self._closing = threading.Event()
        self._pieces = Pieces(self._publish)
        self._sent: deque[MQTTMessageInfo] = deque(maxlen=MAX_UNSENT)
        self._lock = threading.Lock()
        self._awaited: int | None = None  # the subscription whose answer completes the connection
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session=True)
        if broker.tls:
            client.tls_set_context(broker.tls_context())
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.connect_timeout = min(broker.keepalive_s, 10)
        client.reconnect_delay_set(0.1, min(broker.keepalive_s, 5))  # type: ignore[arg-type]
        client.on_socket_open = self._opened
        client.on_connect = self._accepted
        client.on_subscribe = self._subscribed
        client.on_message = self._received
        client.on_connect_fail = lambda *_: self._lost(str(sys.exception()))
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._lost(
            "it went silent" if reason == "Keep alive timeout" else "it closed the connection"
        )

    def start(self) -> Self:
        self._client.connect_async(self.broker.host, self.broker.port, self.broker.keepalive_s)
        self._client.loop_start()
        threading.Thread(target=self._remind, daemon=True).start()
        return self

    def close(self) -> None:
        """Sends what is waiting if the broker takes it within two seconds."""
        self._closing.set()
        connected = self.connected
        self._down.clear()
        self._client.disconnect()
        if connected:
            self._down.wait(2)
        self._ready.clear()
        # Joining the network thread could take as long as a silent link does.
        threading.Thread(target=self._client.loop_stop, daemon=True).start()

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        return self._ready.is_set()

    def wait(self, timeout_s: float) -> bool:
        """Whether it is connected and subscribed within this time."""
        return self._ready.wait(timeout_s)

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> bool:
        """False, with nothing kept, if there is no connection or the socket is far behind."""
        if len(payload) > WHOLE_BYTES and not retain and gateway_topics.is_of_gateway(topic):
            return self.connected and self._pieces.send(topic, payload, time.monotonic())
        return self._publish(topic, payload, retain)

    def is_busy(self, topic: str) -> bool:
        """Whether a large message on this topic is still on its way."""
        return self._pieces.is_busy(topic)

    def _remind(self) -> None:
        while not self._closing.wait(REMIND_S):
            if self.connected:
                self._pieces.remind(time.monotonic())

    def _publish(self, topic: str, payload: bytes, retain: bool = False) -> bool:
        with self._lock:
            while self._sent and (self._sent[0].rc or self._is_out(self._sent[0])):
                self._sent.popleft()
            if not self.connected or len(self._sent) == MAX_UNSENT:
                return False
            self._sent.append(self._client.publish(topic, payload, retain=retain))
            return not self._sent[-1].rc

    def subscribe(self, *topics: str) -> None:
        """From now on, and after every new connection."""
        with self._lock:
            self._topics.update(topics)
            if topics and self._client.is_connected():
                self._client.subscribe([(topic, 0) for topic in topics])

    def unsubscribe(self, *topics: str) -> None:
        with self._lock:
            self._topics.difference_update(topics)
            if topics and self._client.is_connected():
                self._client.unsubscribe(list(topics))

    @staticmethod
    def _is_out(info: MQTTMessageInfo) -> bool:
        with suppress(RuntimeError):  # paho raises for a message that went down with its connection
            return info.is_published()
        return True

    @staticmethod
    def _opened(_client: Client, _data: object, sock: Any) -> None:
        # Nagle's algorithm makes a round trip 25 times longer.
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _accepted(self, client: Client, _data: object, _flags: object, reason: ReasonCode, _: object) -> None:
        if self._closing.is_set():
            client.disconnect()
        elif reason.is_failure:
            self._lost(f"it refused the connection ({reason})")
        else:
            with self._lock:
                self._sent.clear()
                wanted = [(topic, 0) for topic in sorted(self._topics)]
                self._awaited = client.subscribe(wanted)[1] if wanted else None
            if not wanted:
                self._connected()

    def _subscribed(
        self, _client: Client, _data: object, mid: int, reasons: list[ReasonCode], _: object
    ) -> None:
        if any(reason.is_failure for reason in reasons):
            log.warning("%s refused a subscription: check its ACL", self.broker.url)
        if mid == self._awaited:
            self._awaited = None
            self._connected()

    def _connected(self) -> None:
        log.info("connected to %s", self.broker.url)
        self.problem = None
        self._ready.set()
        try:
            self._on_connect()
        except Exception:
            log.exception("failed just after connecting")

    def _received(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        try:
            if message.retain and not self._retained:
                return
            topic, payload = message.topic, bytes(message.payload)
            if not (topic.endswith("/piece") and gateway_topics.is_of_gateway(topic)):
                self._on_message(topic, payload)
            elif whole := self._pieces.hear(topic, payload, time.monotonic()):
                self._on_message(*whole)
        except Exception:  # it would end the network thread, while paho still said "connected"
            log.exception("failed on a message")

    def _lost(self, why: str) -> None:
        if self.broker.tls and not self.connected:
            why += " (if the broker is up, check the certificates and this machine's clock)"
        self._ready.clear()
        self._down.set()
        if self.problem is None and not self._closing.is_set():  # one line for each outage
            self.problem = f"no link to the broker at {self.broker.url}: {why}"
            log.warning("%s; trying again", self.problem)
