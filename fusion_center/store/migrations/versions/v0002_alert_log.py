"""Alerts follow each member, late evidence is judged, and a notice's target is known by its URL."""

import json

import msgpack
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("judged_s", "late_since_s", "late_until_s"):
        op.add_column("structures", sa.Column(name, sa.Double))
    newest = "SELECT max(time_s) FROM gateways WHERE structure = structures.name"
    op.execute(f"UPDATE structures SET judged_s = ({newest})")
    _assessments()
    _alerts()
    with op.batch_alter_table("notices") as notices:  # the hub puts each URL's key in place of its number
        notices.alter_column("target", type_=sa.String, existing_nullable=False)
        notices.add_column(sa.Column("sending", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table("notice_targets", sa.Column("key", sa.String, primary_key=True))
    op.create_table(
        "unread",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("structure", "gateway", "epoch")),
        sa.Column("seq", sa.BigInteger, primary_key=True),
        sa.Column("received_s", sa.Double, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )


def _assessments() -> None:
    for name in ("models", "held"):
        op.add_column("assessments", sa.Column(name, sa.String, nullable=False, server_default=""))
    op.add_column("assessments", sa.Column("loss", sa.Double, nullable=False, server_default="0"))
    op.add_column("assessments", sa.Column("brief", sa.LargeBinary))
    op.drop_index("assessments_by_time", "assessments")
    run = op.get_bind().execute
    losses = [
        {"structure": structure, "time_s": time_s, "loss": max(each["loss"] for each in findings)}
        for structure, time_s, packed in run(
            sa.text("SELECT structure, time_s, assessment FROM assessments WHERE severity >= 2")
        )
        if (findings := msgpack.unpackb(packed).get("findings"))
    ]
    if losses:
        change = "UPDATE assessments SET loss = :loss WHERE structure = :structure AND time_s = :time_s"
        run(sa.text(change), losses)
    op.create_index(
        "assessments_by_time", "assessments", ["structure", "time_s", "severity", "loss", "brief"]
    )


def _alerts() -> None:
    for column in (
        sa.Column("since_s", sa.Double, nullable=False, server_default="0"),
        sa.Column("until_s", sa.Double),
        sa.Column("revision", sa.Integer, nullable=False, server_default="1"),
        sa.Column("acknowledged_by", sa.String, nullable=False, server_default=""),
        sa.Column("notified_s", sa.Double, nullable=False, server_default="0"),
        sa.Column("spells", sa.String, nullable=False, server_default="[]"),
        sa.Column("sealed", sa.Boolean, nullable=False, server_default=sa.false()),
    ):
        op.add_column("alerts", column)
    op.execute(
        "UPDATE alerts SET since_s = raised_s, notified_s = raised_s, until_s = ended_s,"
        " sealed = ended_s IS NOT NULL"
    )
    op.execute("""
        UPDATE alerts SET acknowledged_by = coalesce((
            SELECT "by" FROM alert_events WHERE alert = alerts.id AND what = 'acknowledged'
            ORDER BY id DESC LIMIT 1
        ), '') WHERE acknowledged_s IS NOT NULL
    """)
    _follow_members()


def _follow_members() -> None:
    """A running damage alert has told of its members as the last window that named any showed them."""
    run = op.get_bind().execute
    running = sa.text("SELECT id, structure, raised_s FROM alerts WHERE kind = 'damage' AND ended_s IS NULL")
    last = sa.text(
        "SELECT time_s, assessment FROM assessments WHERE structure = :structure AND severity >= 2"
        " ORDER BY time_s DESC LIMIT 1"
    )
    for id, structure, raised_s in run(running).all():
        if not (row := run(last, {"structure": structure}).first()):
            continue
        said, since_s = msgpack.unpackb(row.assessment), min(raised_s, row.time_s)  # a replay's is earlier
        found = [(each["member"], each["grade"], each["loss"]) for each in said.get("findings", ())]
        if not found and said["state"] == "damaged" and said.get("label"):
            found = [(said["label"], "changed", 0.0)]
        spells = []
        for name, grade, loss in [("", "changed", 0.0), *found]:
            level = "changed" if grade == "unknown" else grade
            words = f"Member {name}: {grade}, {loss:.0%} of its stiffness lost" if loss else name or "Changed"
            spell = {"name": name, "since_s": since_s, "last_s": row.time_s, "words": words}
            spells.append(spell | {"level": level, "amount": loss, "told_level": level, "told_amount": loss})
        change = sa.text("UPDATE alerts SET since_s = :since_s, spells = :spells WHERE id = :id")
        run(change, {"id": id, "since_s": since_s, "spells": json.dumps(spells)})
