"""Opening a store, and its transactions."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Literal, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from fusion_center.store.alerts import Alerts
from fusion_center.store.assessments import Assessments
from fusion_center.store.decisions import Decisions
from fusion_center.store.events import EventReports
from fusion_center.store.gateways import GatewayTracks
from fusion_center.store.modes import ModeHours
from fusion_center.store.notices import Notices
from fusion_center.store.schema import REVISION
from fusion_center.store.set_aside import Rejects
from fusion_center.store.structures import Structures
from fusion_center.store.unread import UnreadDecisions
from fusion_center.store.windows import WindowRequests
from fusion_center.store.workers import Workers
from shared.errors import InputError

LAMELLA = 0x4C414D45  # marks Lamella's advisory locks in PostgreSQL


class StoreError(OSError):
    """The database cannot be reached, read or written just now."""


class Session:
    """One transaction: everything read in it is of one moment, `now_s`."""

    def __init__(self, connection: Connection, now_s: float) -> None:
        self.connection = connection
        self.now_s = now_s
        self.structures = Structures(connection, now_s)
        self.gateways = GatewayTracks(connection, now_s)
        self.decisions = Decisions(connection, now_s)
        self.assessments = Assessments(connection, now_s)
        self.alerts = Alerts(connection, now_s)
        self.notices = Notices(connection, now_s)
        self.windows = WindowRequests(connection, now_s)
        self.events = EventReports(connection, now_s)
        self.modes = ModeHours(connection, now_s)
        self.set_aside = Rejects(connection, now_s)
        self.unread = UnreadDecisions(connection, now_s)
        self.workers = Workers(connection, now_s)


class Store:
    """A SQLite file or a `postgresql://` URL, brought up to this version's schema. Threads may share it."""

    def __init__(
        self, location: str | Path, create: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        url = url_of(str(location))
        self.path = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.path or URL.create("postgresql", None, None, url.host, url.port, url.database))
        self.clock = clock
        self.failure: str | None = None  # why a hub in this process cannot write, for its pages to show
        if self.path and create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        elif self.path and not self.path.exists():
            raise self._absent()
        self._file: int | None = None  # its inode
        self.engine = _sqlite(url) if self.path else _postgresql(url)
        try:
            self._prepare(create)
            if self.path and create:
                self.journal("WAL")
            self._file = self.path.stat().st_ino if self.path else None
        except BaseException:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Session]:
        level = {} if self.path else {"isolation_level": "REPEATABLE READ"}
        return self._session(**level)

    def write(self) -> AbstractContextManager[Session]:
        """Commits at the end of the block, unless it raises."""
        return self._session(writing=True)

    def journal(self, mode: Literal["WAL", "DELETE"]) -> None:
        """SQLite's: in WAL readers never wait, and in DELETE the store is one file, readable anywhere."""
        try:
            with self.engine.connect() as connection:  # beneath SQLAlchemy, as no transaction may be open
                connection.connection.cursor().execute(f"PRAGMA journal_mode = {mode}")
        except sqlite3.Error as error:
            raise StoreError(f"cannot use the store {self.name}: {error}") from error

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def follow_file(self) -> int | None:
        """Returns the file's identity. SQLite itself would go on using a file that has been deleted."""
        if self.path and self._file is not None:
            try:
                file = self.path.stat().st_ino
            except OSError as error:
                self.engine.dispose()
                raise StoreError(
                    f"the store {self.name} is gone ({error.strerror}): run `lamella store restore`"
                ) from None
            if file != self._file:
                self._file = file
                self.engine.dispose()
        return self._file

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the driver's errors into StoreError, without the statement and its data."""
        try:
            yield
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise StoreError(f"cannot use the store {self.name}: {cause}") from error

    @contextmanager
    def _session(self, **options: object) -> Iterator[Session]:
        self.follow_file()
        with self.explained(), self.engine.connect() as link, link.execution_options(**options).begin():
            yield Session(link, self.clock())

    def _absent(self) -> InputError:
        return InputError(f"there is no store at {self.name}: give the --store that `lamella hub` was given")

    def _prepare(self, create: bool) -> None:
        with self.read() as db:
            tables = inspect(db.connection).get_table_names()
            if "lamella_version" in tables:
                if db.connection.scalar(text("SELECT version_num FROM lamella_version")) == REVISION:
                    return
            elif tables and self.path:
                raise InputError(f"{self.name} is another program's database: choose another file")
            elif not create:
                raise self._absent()
        self._migrate()

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        with self.write() as db:
            if not self.path:  # workers may start together
                db.connection.execute(text(f"SELECT pg_advisory_xact_lock({LAMELLA}, 0)"))
            config = Config(attributes={"connection": db.connection})
            config.set_main_option("script_location", "fusion_center.store:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError(f"a newer Lamella wrote the store {self.name}: upgrade this one") from error


def url_of(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database:
        return url_of(url.database)
    raise InputError("the store is a file's path, or a URL like postgresql://USER:PASSWORD@HOST/DATABASE")


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 10, "isolation_level": None}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def durable(connection: sqlite3.Connection, _: object) -> None:
        # A gateway deletes what is acknowledged, so a commit must survive a power cut.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns writer fails at once if another has written since; a declared writer waits.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgresql(url: URL) -> Engine:
    # Give up on a server that has vanished within seconds, where the system would take hours.
    patience = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3}
    defaults = {**patience, "tcp_user_timeout": 10_000, "options": "-c jit=off"}  # our queries are too brief
    unset = {key: value for key, value in defaults.items() if key not in url.query}
    return create_engine(url, connect_args=unset, pool_pre_ping=True, pool_size=3, max_overflow=20)
