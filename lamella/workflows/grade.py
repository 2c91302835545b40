"""Grade a table of readings."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fusion_center.grading import GRADES, Graded, grade
from fusion_center.grading.scheme import PAPER, Scheme
from fusion_center.grading.view import records
from shared.arrays import Floats
from shared.errors import InputError
from shared.service.settings_files import read_settings
from shared.tables import Table, read_table

FAR_OFF = 20  # times the top of the scale: more likely a wrong unit than damage

# The paper's own names for its indicators.
ALIASES = {
    "member": ("element", "member id", "member name"),
    "deflection": ("change of deflection",),
    "strain": ("change of strain",),
    "svm": ("predict damage values by svm", "svm value"),
    "curvature": ("modal curvature", "modal curvature rate"),
}
HEADINGS = (
    *("member", "grade", "fuzzy_grade", "fuzzy_index", "matter_element_grade", "fnn_grade", "fnn_index"),
    *("indicators", "disagree"),
    *(f"{kind}_{name}" for kind in ("membership", "correlation") for name in GRADES[:-1]),
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GradedTable:
    members: list[str]
    indicators: list[str]
    graded: Graded

    def records(self) -> list[dict[str, Any]]:
        """What `--json` prints."""
        return records(self.graded, self.members, self.indicators)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """What `--csv` prints under `HEADINGS`."""
        for record in self.records():
            fuzzy, matter, fnn = record["fuzzy"], record["matter_element"], record["fnn"]
            yield (
                *(record["member"], record["grade"], fuzzy["grade"], fuzzy["index"], matter["grade"]),
                *(fnn["grade"], fnn["index"], " ".join(record["indicators"]), record["disagree"]),
                *(fuzzy["memberships"] or [None] * 4),
                *(matter["correlations"] or [None] * 4),
            )


def grade_file(readings: Path | str, table: Path | str = "paper") -> GradedTable:
    """Grade each row of the file `readings` by the paper's `table`, or by a table file.

    Its columns are `member` and the table's indicators. The paper's are deflection (mm), strain (m/m), svm
    (the share of stiffness lost) and curvature (a relative change). A heading may give another unit.

        grade_file("readings.csv", "paper")
    """
    scheme = PAPER if table == "paper" else _read_scheme(Path(table))
    indicators = list(scheme.indicators)
    rows = read_table(readings, required=("member",), optional=indicators, aliases=ALIASES)
    if rows.columns == ("member",):
        raise InputError(f"{readings} has no readings: head its columns member,{','.join(indicators)}")
    members = [row.text("member") for row in rows]
    if "" in members:
        raise rows.rows[members.index("")].error("these readings name no member: name it, or remove the row")
    if unused := sorted(scheme.members.keys() - set(members)):
        log.warning(
            "%s: its edges for %s go unused: no row is named exactly so", table, ", ".join(unused[:5])
        )
    values = np.column_stack([_column(rows, name, scale.unit) for name, scale in scheme.indicators.items()])
    graded = grade(values, scheme.tables(members), scheme.tree())
    for name, far in zip(indicators, (np.abs(values) / FAR_OFF > graded.edges[..., -1]).T, strict=True):
        if far.any():
            log.warning(
                "%s: %s is far off its scale, and counts as severe: check the unit in its heading",
                rows.rows[far.argmax()].where,
                name,
            )
    return GradedTable(members, indicators, graded)


def _read_scheme(path: Path) -> Scheme:
    if not path.is_file():
        raise InputError(f'{path} is not a file: give "paper" or a table file, as in docs/grading.md')
    return read_settings(Scheme, path)


def _column(rows: Table, name: str, unit: str | None) -> Floats:
    if name in rows.units and not unit:
        raise InputError(
            f"{rows.path} gives {name} in {rows.units[name]}, but the table file gives its edges no unit: "
            f'add unit = "..." to indicators.{name}'
        )
    return np.array([row.number(name, unit) for row in rows], dtype=float)
