"""A real PostgreSQL on loopback, for the benchmarks and the tests."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from deploy.processes import LOOPBACK, Child, free_port


def find_initdb() -> Path | None:
    on_path = shutil.which("initdb")
    return Path(on_path) if on_path else max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


class Postgres(Child):
    """Unless it is `durable`, a commit does not wait for the disk."""

    def __init__(self, folder: Path, durable: bool) -> None:
        if not (initdb := find_initdb()):
            raise FileNotFoundError("PostgreSQL is not installed")
        self.port, user = free_port(), []
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            user = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups"]
        data, log = folder / "data", folder / "log"
        options = ["--auth=trust", "--username=lamella", "--no-sync", "--encoding=UTF8", "--no-locale"]
        with Child([*user, initdb, *options, data], log) as creation:
            if creation.wait(120) != 0:
                raise ChildProcessError(creation.output())
        settings = ["-D", data, "-h", LOOPBACK, "-p", self.port, "-k", "", "-c", f"fsync={durable}"]
        super().__init__([*user, initdb.with_name("postgres"), *settings], log)

    def url(self, database: str) -> str:
        return f"postgresql://lamella@{LOOPBACK}:{self.port}/{database}"

    def run(self, statement: str, database: str = "template1") -> str | None:
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def start(self) -> None:
        super().start()
        while self.wait(0.05) is None:
            with suppress(psycopg.OperationalError):
                self.run("SELECT 1")
                return
        raise ChildProcessError(self.output())

    def admit(self, clients: bool) -> None:
        """Cuts off the clients of the `postgres` database, and lets in new ones or not."""
        self.run(f"ALTER DATABASE postgres ALLOW_CONNECTIONS {clients}")
        self.run("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = 'postgres'")

    def empty_database(self) -> str:
        """Always the same one, since each is hundreds of files to make and to delete."""
        self.admit(True)
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public", "postgres")
        return self.url("postgres")


@contextmanager
def postgresql(durable: bool = False) -> Iterator[Postgres]:
    # Not under pytest's folder, which another user may not enter.
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder), durable) as server:
        yield server
        os.kill(server.pid, signal.SIGQUIT)  # at once, with no wait for clients and no checkpoint
        server.wait(30)
