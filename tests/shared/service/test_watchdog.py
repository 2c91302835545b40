import os
import socket

import pytest

from shared.service.watchdog import Watchdog


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_ready_and_no_more_beats_than_it_needs(abstract, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    name = f"lamella-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", "@" * abstract + name)
    monkeypatch.setenv("WATCHDOG_USEC", "3600000000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * abstract + name)
        systemd.setblocking(False)
        watchdog = Watchdog()
        watchdog.ready()
        watchdog.beat()
        watchdog.beat()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        with pytest.raises(BlockingIOError):
            systemd.recv(99)
