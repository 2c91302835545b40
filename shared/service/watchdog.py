"""Tells systemd that a service has started and is still at work. Does nothing outside systemd."""

import os
import socket
import time
from contextlib import suppress


class Watchdog:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address  # "@" means abstract
        self._every_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 / 4
        self._due_s = 0.0

    def ready(self) -> None:
        self._notify(b"READY=1")

    def beat(self) -> None:
        """Call this from the main loop, as often as is handy: if the loop hangs, systemd restarts it."""
        if self._every_s and (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._every_s
            self._notify(b"WATCHDOG=1")

    def _notify(self, state: bytes) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
                sock.sendto(state, socket.MSG_DONTWAIT, self._address)
