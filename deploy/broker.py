"""MQTT brokers for one machine: `python -m deploy.broker --port N`, or `with EmbeddedBroker() as broker`.

They let anybody in, so they listen on loopback and offer no way to listen elsewhere.
"""

import argparse
import asyncio
import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from deploy.processes import LOOPBACK, Child, free_port, python
from shared.errors import InputError


class BrokerProcess(Child):
    """A broker's process. `start` returns once it listens; after `kill` it starts on the same port."""

    host = LOOPBACK

    def __init__(
        self, command: Sequence[object], port: int, log: Path | None = None, cwd: Path | None = None
    ) -> None:
        super().__init__(command, log, cwd=cwd)
        self.port = port

    @property
    def url(self) -> str:
        return f"mqtt://{self.host}:{self.port}"

    def start(self) -> None:
        super().start()
        self.wait_for_port(self.port)


class EmbeddedBroker(BrokerProcess):
    """amqtt, which comes with the hub's install."""

    def __init__(self, port: int | None = None, log: Path | None = None) -> None:
        port = port or free_port()
        super().__init__(python("deploy.broker", "--port", port), port, log)


class Mosquitto(BrokerProcess):
    """The machine's Mosquitto, run in `folder`, where its settings and log are written.

    `settings`, if given, replace the anonymous listener, and must listen on `port`.
    """

    def __init__(self, folder: Path, port: int | None = None, settings: str | None = None) -> None:
        program = find_mosquitto()
        if program is None:
            raise InputError("Mosquitto is not installed: apt install mosquitto")
        port = port or free_port()
        settings = settings or f"listener {port} {LOOPBACK}\nallow_anonymous true\nset_tcp_nodelay true\n"
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / "mosquitto.conf"
        # Started by root it would become the user "mosquitto", who cannot read root's folder.
        file.write_text(("user root\n" if os.geteuid() == 0 else "") + settings)
        super().__init__([program, "-c", file.name], port, folder / "mosquitto.log", folder)


def find_mosquitto() -> str | None:
    return shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")


async def serve(port: int) -> None:
    from amqtt.broker import Broker as Amqtt

    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    await Amqtt(settings).start()
    await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(description="An MQTT broker on loopback.")
    parser.add_argument("--port", type=int, default=1883)
    logging.disable(logging.ERROR)  # amqtt takes every client that leaves abruptly for an error
    with suppress(KeyboardInterrupt):
        asyncio.run(serve(parser.parse_args().port))


if __name__ == "__main__":
    main()
