"""Child processes that never outlive their parent, for running the whole system on one machine."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Self

LOOPBACK = "127.0.0.1"

# Leads the child's process group, and kills that group once its input closes. The kernel closes that pipe
# however the parent ends, `kill -9` included, which no handler in the parent could promise.
_GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def python(module: str, *arguments: object) -> list[str]:
    """The command `python -m MODULE ARGUMENTS`, in this environment.

    With `-P`, a user's own deploy.py in the working folder cannot stand in for Lamella's.
    """
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


class Child:
    """A command that can be started, killed and started again. As a context manager, it runs inside.

    It has a process group of its own, so Ctrl-C reaches the parent alone, which stops it in good order.
    Its output is appended to `log`, or else goes to standard error. `env` adds to the environment.
    """

    def __init__(
        self,
        command: Sequence[object],
        log: Path | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self.log = log
        self._env, self._cwd = dict(env or {}), cwd
        self._process: subprocess.Popen[bytes] | None = None
        self._guard: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def returncode(self) -> int | None:
        return self._process.poll() if self._process else None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace") if self.log and self.log.exists() else ""

    def start(self) -> None:
        """Start it, unless it is running."""
        if self.running:
            return
        self.kill()
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        with self.log.open("ab") if self.log else nullcontext(2) as output:
            self._process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | self._env,
                cwd=self._cwd,
                process_group=self._guard.pid,
            )

    def wait(self, timeout_s: float | None = None) -> int | None:
        """Its exit code, or None if it is still running after `timeout_s`."""
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(timeout_s) if self._process else None
        return None

    def wait_for_port(self, port: int, timeout_s: float = 60.0) -> None:
        deadline = time.monotonic() + timeout_s
        while self.running and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
                return
            time.sleep(0.02)
        raise ChildProcessError(f"{' '.join(self.command)} did not open port {port}\n{self.output()[-2000:]}")

    def stop(self, grace_s: float = 10.0) -> None:
        """Ask it to end, and kill it if it has not within `grace_s`."""
        try:
            if self._process:
                self._process.terminate()
                self.wait(grace_s)
        finally:
            self.kill()

    def kill(self) -> None:
        """`kill -9`, of it and of whatever it started."""
        guard, self._guard = self._guard, None
        if guard:
            os.killpg(guard.pid, signal.SIGKILL)
            guard.communicate()
            self.wait()

    def restart(self) -> None:
        self.kill()
        self.start()
