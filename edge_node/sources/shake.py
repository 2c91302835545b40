"""A Raspberry Shake's UDP datacast."""

import socket
from ipaddress import IPv4Address
from typing import Literal, Self

from pydantic import Field, model_validator

from edge_node.sources.channels import MappedSettings
from edge_node.sources.live import LiveSource, Stream
from edge_node.sources.packets import Assembler
from edge_node.sources.source import WAIT_S
from edge_node.sources.timing import steady_time
from shared.protocol.shake_packet import parse_packet

# The Shake's clock is steered by NTP, so its packets' times wander. A lost packet is 25 samples.
SLACK_SAMPLES = 5


class ShakeSettings(MappedSettings):
    """Its channels are ENE, ENN and ENZ."""

    kind: Literal["shake"] = "shake"
    sender: IPv4Address = IPv4Address("127.0.0.1")  # the Shake's address: nobody else is listened to
    port: int = Field(8888, ge=1, le=65535)
    rate_hz: float = Field(100.0, ge=1, le=1000)

    @model_validator(mode="after")
    def _is_calibrated(self) -> Self:
        for code, channel in self.channels.items():
            if "scale" not in channel.model_fields_set:
                raise ValueError(
                    f'a Shake sends counts: write {code} = {{name = "{channel.name}", scale = S}},'
                    " where S is 1 / the sensitivity in its instrument response"
                )
        return self

    def open(self) -> "Shake":
        return Shake(self).start()


class Shake(LiveSource):
    def __init__(self, settings: ShakeSettings) -> None:
        super().__init__(f"Raspberry Shake {settings.sender} to UDP port {settings.port}")
        self._settings = settings
        self._assembler = Assembler(settings.channels, settings.rate_hz, SLACK_SAMPLES)

    def stream(self) -> Stream:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.bind(("127.0.0.1" if self._settings.sender.is_loopback else "", self._settings.port))
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**21)
            udp.settimeout(WAIT_S)
            while True:
                yield self._assembler.take(steady_time())
                try:
                    data, (sender, _) = udp.recvfrom(2**14)
                    self._accept(data, sender)
                except TimeoutError:
                    pass
                except ValueError:
                    self.bad_packets += 1

    def _accept(self, data: bytes, sender: str) -> None:
        if sender != str(self._settings.sender):
            raise ValueError("from a stranger")
        packet = parse_packet(data)
        if packet.channel in self._settings.channels:
            position = packet.time_s * self._settings.rate_hz
            self._assembler.add(packet.channel, position, packet.counts, steady_time())
