"""Events, and the modes of each hour."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _of_gateway() -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.String, primary_key=True) for name in ("structure", "gateway")]


def _of_bulletin() -> list[sa.Column[Any]]:
    return [
        *_of_gateway(),
        sa.Column("start_s", sa.Double, primary_key=True),
        sa.Column("time_s", sa.Double, nullable=False),
        sa.Column("report", sa.LargeBinary, nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "events",
        *_of_bulletin(),
        sa.Column("received_s", sa.Double, nullable=False),
        sa.Column("strong", sa.Boolean, nullable=False),
        sa.Column("alert", sa.Integer),
        sa.Column("answer", sa.LargeBinary),
        sa.Column("samples", sa.LargeBinary),
    )
    op.create_index("events_by_time", "events", ["structure", "time_s"])
    op.create_table("mode_hours", *_of_bulletin(), sa.Column("numbers", sa.String, nullable=False))
    op.create_index("mode_hours_by_time", "mode_hours", ["structure", "gateway", "time_s"])
    op.create_table("mode_tracks", *_of_gateway(), sa.Column("tracks", sa.String, nullable=False))
