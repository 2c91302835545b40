"""Which process writes which structures: a lock beside a SQLite file, or PostgreSQL's advisory locks."""

import fcntl
import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, text

from fusion_center.store.database import LAMELLA, Session, Store, StoreError
from shared.errors import InputError

REPLACED = "the store has been replaced, and is read afresh"
ORPHAN_ROUNDS = 4  # how long a structure may lie unclaimed before a worker takes it beyond its share
LOCKED_MS = 5000  # a hub that has waited this long for its store says that it is not well

# The server frees the locks of a worker whose machine has vanished, or which hangs, after these times.
_PATIENCE = {
    "tcp_keepalives_idle": 2,
    "tcp_keepalives_interval": 1,
    "tcp_keepalives_count": 4,
    "tcp_user_timeout": 6000,
    "idle_in_transaction_session_timeout": 30_000,
    "idle_session_timeout": 30_000,
    "lock_timeout": LOCKED_MS,
}
_LOCKS = text("""
    SELECT array_agg(pid ORDER BY pid) FILTER (WHERE objsubid = 2 AND classid = :lamella AND objid = 1),
           array_agg(classid::bigint << 32 | objid::bigint) FILTER (WHERE objsubid = 1),
           pg_backend_pid()
    FROM pg_locks WHERE locktype = 'advisory' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
""").bindparams(lamella=LAMELLA)
_TAKE = text("SELECT key FROM unnest(CAST(:keys AS bigint[])) key WHERE pg_try_advisory_lock(key)")
_GIVE = text("SELECT pg_advisory_unlock(key) FROM unnest(CAST(:keys AS bigint[])) key")


@contextmanager
def sole_use(store: Store) -> Iterator[None]:
    """Keeps other hubs off a SQLite store."""
    if store.path is None:
        yield
        return
    with Path(f"{store.path.resolve()}.lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"a hub is running on {store.name}: stop it first") from None
        yield


class Claims:
    """A worker writes through the connection that holds its locks, so losing them ends its writing too."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._connection: Connection | None = None
        self._file: int | None = None  # the one that the connection has open
        self._mine: set[str] = set()
        self._adopted: set[str] = set()
        self._unclaimed: Counter[str] = Counter()
        self._workers: list[int] = []

    @contextmanager
    def write(self) -> Iterator[Session]:
        before, self._file = self._file, self._store.follow_file()
        if self._connection and self._file != before:
            raise StoreError(REPLACED)
        with self._store.explained():
            connection = self._connection or self._connect()
            with connection.begin():
                yield Session(connection, self._store.clock())

    def balance(self, names: Collection[str]) -> set[str]:
        """Takes or gives up structures until this worker has its share of them, and returns those."""
        if self._store.path:
            return set(names)
        with self.write() as db:
            workers, locked, me = db.connection.execute(_LOCKS).one()
            if workers != self._workers:
                self._workers, self._adopted = workers, set()
            share = len(range(workers.index(me), len(names), len(workers)))
            taken = set(locked or ())
            free = sorted(name for name in names if _key(name) not in taken)
            self._unclaimed = Counter({name: self._unclaimed[name] + 1 for name in free})
            # No other worker wants these, perhaps as it has not got their bundles.
            orphans = [name for name in free if self._unclaimed[name] > ORPHAN_ROUNDS]
            self._adopted.update(orphans)
            wanted = {_key(name): name for name in (*free[: max(share - len(self._mine), 0)], *orphans)}
            spare = sorted(self._mine - self._adopted)[share:]
            if wanted:
                self._mine |= {wanted[key] for key in db.connection.scalars(_TAKE, {"keys": list(wanted)})}
            if spare:
                db.connection.execute(_GIVE, {"keys": [_key(name) for name in spare]})
                self._mine -= set(spare)
        return set(self._mine)

    def release(self) -> None:
        """Gives up everything. The next use connects anew."""
        connection, self._connection, self._mine = self._connection, None, set()
        if connection and not connection.invalidated:
            connection.invalidate()  # in the pool it would keep its locks
        if connection:
            connection.close()

    def _connect(self) -> Connection:
        connection = self._connection = self._store.engine.connect().execution_options(writing=True)
        if self._store.path:  # beneath SQLAlchemy, which would first wait for the lock
            connection.connection.cursor().execute(f"PRAGMA busy_timeout = {LOCKED_MS}")
        else:
            with connection.begin():
                for setting, value in _PATIENCE.items():
                    connection.execute(text(f"SET {setting} = {value}"))
                connection.execute(text(f"SELECT pg_advisory_lock_shared({LAMELLA}, 1)"))
        return connection


@cache
def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"lamella/{name}".encode()).digest()[:8]) >> 1
