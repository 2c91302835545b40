"""A TCP relay on loopback that stands for a poor network: slow, broken or silent. It counts bytes."""

import socket
import threading
import time
from contextlib import suppress
from typing import Self

from deploy.processes import LOOPBACK


class Proxy:
    def __init__(self, target_port: int, bits_s: float | None = None) -> None:
        self._bits_s = bits_s  # in each direction
        self._target_port = target_port
        self._server = socket.create_server((LOOPBACK, 0))
        self.url = f"mqtt://{LOOPBACK}:{self._server.getsockname()[1]}"
        self.bytes_up = 0
        self._sockets: set[socket.socket] = set()
        self._muted: set[socket.socket] = set()
        self._broken = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        _end(self._server)
        self._server.close()

    def cut(self) -> None:
        """Close every connection, and turn new ones away until `mend`."""
        self._broken = True
        for sock in list(self._sockets):
            _end(sock)

    def mend(self) -> None:
        self._broken = False

    def silence(self) -> None:
        """Swallow all that the present connections carry, without closing them, as a lost radio link does."""
        self._muted = set(self._sockets)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._server.accept()[:1], daemon=True).start()

    def _serve(self, near: socket.socket) -> None:
        with near, suppress(OSError), socket.create_connection((LOOPBACK, self._target_port)) as far:
            self._sockets |= {near, far}
            if not self._broken:
                down = threading.Thread(target=self._carry, args=(far, near, False), daemon=True)
                down.start()
                self._carry(near, far, True)
                down.join()
            self._sockets -= {near, far}

    def _carry(self, source: socket.socket, target: socket.socket, up: bool) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(512 if self._bits_s else 2**16):
                if self._bits_s:
                    time.sleep(8 * len(data) / self._bits_s)
                if up:
                    self.bytes_up += len(data)
                if source not in self._muted:
                    target.sendall(data)
        if source not in self._muted:
            _end(target)


def _end(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
