"""The store's tables. A change here needs a new file in migrations/versions, and a new REVISION."""

from functools import cache
from typing import Any

import msgpack
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Executable,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from shared.protocol.bulletins import EventReport, EventSamples, ModesReport
from shared.protocol.decision import Message
from shared.protocol.messages import Delivery, RawWindow, Status, encode
from shared.protocol.verdict import Assessment

REVISION = "0003"


class Words(TypeDecorator[str]):
    """Text. PostgreSQL refuses a NUL, which would let one message fail a whole batch."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Names(Words):
    """A tuple of names, which may hold commas and line breaks."""

    cache_ok = True
    SEPARATOR = "\x1f"

    def process_bind_param(self, value: Any, dialect: object) -> str | None:
        return super().process_bind_param(self.SEPARATOR.join(value), dialect)

    def process_result_value(self, value: str | None, dialect: object) -> Any:
        return tuple(value.split(self.SEPARATOR)) if value else ()


class Packed(TypeDecorator[Message]):
    """A message, in the versioned form in which it travels."""

    impl = LargeBinary
    cache_ok = True

    def __init__(self, kind: type[Message]) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: Message | None, dialect: object) -> bytes | None:
        return None if value is None else encode(value)

    def process_result_value(self, value: bytes | None, dialect: object) -> Message | None:
        if value is None:
            return None
        fields = msgpack.unpackb(value)  # not `decode`, whose limits on size are for the network
        del fields["v"]
        return self.kind.model_validate(fields)


class Delivered(Packed):
    """A delivery as it came, which is read for its decision."""

    cache_ok = True

    def process_result_value(self, value: bytes | None, dialect: object) -> Message | None:
        delivery = super().process_result_value(value, dialect)
        return delivery.decision if isinstance(delivery, Delivery) else None


metadata = MetaData()


def _key(name: str, kind: Any = Words) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _given(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


structures = Table(
    "structures",
    metadata,
    _key("name"),
    _given("bundle_path", Words),
    _given("model", Words),
    _given("commissioned", Boolean),
    _given("window_s", Double),
    _given("worker", Words),
    Column("commissioning_since_s", Double),
    Column("assessment", Packed(Assessment)),
    Column("assessed_s", Double),
    Column("valid_until_s", Double),
    Column("silent", Names),
    Column("judged_s", Double),  # the newest window that has been judged
    Column("late_since_s", Double),  # the span of late evidence that is still to be judged
    Column("late_until_s", Double),
)

baselines = Table(
    "baselines",
    metadata,
    _key("structure"),
    _key("model"),
    _given("first_used_s", Double),
    _given("commissioned", Boolean),
    _given("bundle_path", Words),
)

gateways = Table(
    "gateways",
    metadata,
    _key("structure"),
    _key("name"),
    Column("heard_s", Double),
    Column("status", Packed(Status)),
    Column("clock_offset_s", Double),
    Column("model", Words),
    Column("epoch", Words),
    Column("seq", BigInteger),
    Column("time_s", Double),
    Column("made_s", Double),
    _given("replay", Boolean),
    _given("lapsed", Boolean),
)

decisions = Table(
    "decisions",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("epoch"),
    _key("seq", BigInteger),
    _given("time_s", Double),
    _given("evidence", Boolean),
    _given("received_s", Double),
    Column("sampled_s", Double),
    Column("novelty", Double),
    _given("decision", Delivered(Delivery)),
    # With novelty in it, the plots of a year read the index alone.
    Index("decisions_by_time", "structure", "gateway", "evidence", "time_s", "novelty"),
    Index(
        "decisions_with_samples",
        "structure",
        "gateway",
        "sampled_s",
        sqlite_where=text("sampled_s IS NOT NULL"),
        postgresql_where=text("sampled_s IS NOT NULL"),
    ),
)

# Runs of decisions that retention has deleted, so that they are still known if they come again.
pruned = Table(
    "pruned",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("epoch"),
    _key("first_seq", BigInteger),
    _given("last_seq", BigInteger),
)

assessments = Table(
    "assessments",
    metadata,
    _key("structure"),
    _key("time_s", Double),
    _given("severity", Integer),
    _given("assessment", Packed(Assessment)),
    _given("models", Names),
    _given("held", Names),
    _given("loss", Double),  # the largest among its findings
    # Its findings alone, in brief, so that a member's year is read from the index. Null: see `assessment`.
    Column("brief", LargeBinary),
    Index("assessments_by_time", "structure", "time_s", "severity", "loss", "brief"),
)

alerts = Table(
    "alerts",
    metadata,
    _key("id", Integer),
    _given("structure", Words),
    _given("kind", Words),
    _given("level", Words),
    _given("subjects", Names),
    _given("text", Words),
    _given("raised_s", Double),
    Column("ended_s", Double),
    Column("acknowledged_s", Double),
    _given("note", Words),
    _given("open", Boolean),
    _given("since_s", Double),
    Column("until_s", Double),
    _given("revision", Integer),
    _given("acknowledged_by", Words),
    _given("notified_s", Double),
    _given("spells", Words),  # JSON
    _given("sealed", Boolean),
    Index("alerts_by_structure", "structure", "id"),
    Index("alerts_open", "open", "structure"),
)

alert_events = Table(
    "alert_events",
    metadata,
    _key("id", Integer),
    Column("alert", ForeignKey("alerts.id"), nullable=False, index=True),
    _given("time_s", Double),
    _given("what", Words),
    _given("text", Words),
    _given("by", Words),
)

notices = Table(
    "notices",
    metadata,
    _key("id", Integer),
    _given("target", Words),
    _given("title", Words),
    _given("body", Words),
    _given("attempts", Integer),
    _given("due_s", Double),
    _given("sending", Boolean),
)

notice_targets = Table("notice_targets", metadata, _key("key"))

unread = Table(
    "unread",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("epoch"),
    _key("seq", BigInteger),
    _given("received_s", Double),
    _given("payload", LargeBinary),
)

raw_windows = Table(
    "raw_windows",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("time_s", Double),
    _given("requested_s", Double),
    _given("state", Words),
    Column("window", Packed(RawWindow)),
    Index("raw_windows_by_state", "state"),
)

events = Table(
    "events",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("start_s", Double),  # by the gateway's clock
    _given("time_s", Double),
    _given("report", Packed(EventReport)),
    _given("received_s", Double),
    _given("strong", Boolean),
    Column("alert", Integer),
    Column("answer", Packed(Assessment)),
    Column("samples", Packed(EventSamples)),
    Index("events_by_time", "structure", "time_s"),
)

mode_hours = Table(
    "mode_hours",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("start_s", Double),
    _given("time_s", Double),
    _given("report", Packed(ModesReport)),
    _given("numbers", Names),
    Index("mode_hours_by_time", "structure", "gateway", "time_s"),
)

mode_tracks = Table("mode_tracks", metadata, _key("structure"), _key("gateway"), _given("tracks", Words))

set_aside = Table(
    "set_aside",
    metadata,
    _key("structure"),
    _key("gateway"),
    _key("reason"),
    _given("messages", BigInteger),
    _given("last_s", Double),
    _given("detail", Words),
    _given("payload", LargeBinary),
)

workers = Table(
    "workers",
    metadata,
    _key("name"),
    _given("seen_s", Double),
    Column("problem", Words),
    _given("stopped", Boolean),
)


class Queries:
    """What can be asked of, and done to, a few related tables, within one transaction."""

    def __init__(self, connection: Connection, now_s: float) -> None:
        self._connection = connection
        self._run = connection.execute
        self._now_s = now_s

    def _upsert(self, table: Table, rows: list[dict[str, Any]]) -> None:
        """Insert the rows; where one exists already, replace the columns that are given."""
        if rows:
            self._run(_upsert(self._connection.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    """Cached, as building the statement costs more than running it."""
    module = postgresql if dialect == "postgresql" else sqlite
    insert = module.insert(table)
    changed = {name: insert.excluded[name] for name in columns if name not in table.primary_key.columns}
    statement: Executable = (
        insert.on_conflict_do_update(index_elements=table.primary_key, set_=changed)
        if changed
        else insert.on_conflict_do_nothing()
    )
    return statement
