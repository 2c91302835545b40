"""Write a report, of a period in a hub's store or of recordings."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from fusion_center.store import Session, Store, StructureState
from fusion_center.store.periods import Period
from fusion_center.training.migration import upgraded
from fusion_center.web import lookup, report
from fusion_center.web.formatting import listed, when
from lamella.workflows.analyze import Analysis, analyze
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.progress import Progress, quiet
from shared.recordings import ReadOptions
from shared.units import DAY_S

MOST_DAYS = 10_000


def report_period(
    store: Store,
    out: Path | str,
    structure: str | None = None,
    since: str | None = None,
    until: str | None = None,
    days: float | None = None,
) -> Path:
    """Write to the HTML file `out` a report on one `structure` in the hub's `store`, by default its only one.

    It covers the whole history, or the last so many `days`, or the time from `since` to `until`. Those are
    ISO 8601 dates, in UTC unless they say otherwise, and `until` includes its day.

        report_period(store, "march.html", since="2026-03-01", until="2026-03-31")
    """
    out = _checked(Path(out))
    if days is not None and (since or not 0 < days <= MOST_DAYS):
        raise InputError(f"give --days above 0 and up to {MOST_DAYS:,}, or --since, but not both")
    with store.read() as db:
        state = _chosen(db, structure)
        first_s, last_s = lookup.recent(db, state)
        until_s = min(_time_s(until, "--until", timedelta(days=1)), last_s) if until else last_s
        since_s = _time_s(since, "--since") if since else until_s - days * DAY_S if days else first_s
        if since_s >= until_s:
            raise InputError(
                f"that period is empty, or outside the history of {state.name}: give --since before --until,"
                f" within {when(first_s)} to {when(last_s)}"
            )
        text = report.of_period(db, state, Period(since_s, until_s))
    return _write(out, text)


def report_files(
    model: Path | str,
    files: Sequence[Path | str],
    out: Path | str,
    options: ReadOptions | None = None,
    together: bool = False,
    progress: Progress = quiet,
) -> list[Analysis]:
    """Analyse `files` as `analyze` does, with the same arguments, and write a report to the HTML file `out`.

    A file that cannot be read is named in the report, and has an `error`. If none can, no report is written.

        report_files("model", ["friday.csv"], "report.html")
    """
    out = _checked(Path(out))
    bundle = upgraded(Bundle.open(model), progress)
    results = analyze(bundle.path, files, options, together, progress)
    if all(result.error for result in results):
        raise InputError("\n".join(str(result.error) for result in results) or "name the recordings")
    _write(out, report.of_files(bundle, results, time.time()))
    return results


def _chosen(db: Session, name: str | None) -> StructureState:
    states = db.structures.all()
    found = [state for state in states if name in (None, state.name)]
    if not states:
        raise InputError("the store holds no structure yet: run `lamella hub` with it first")
    if len(found) != 1:
        raise InputError(f"give --structure, as one of {listed(sorted(s.name for s in states), 20)}")
    return found[0]


def _time_s(text: str, option: str, whole_day: timedelta = timedelta()) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
        with suppress(ValueError):
            date.fromisoformat(text.strip())
            moment += whole_day
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{option} {text} is no date: write 2026-03-31, or 2026-03-31T14:00+01:00") from None


def _checked(out: Path) -> Path:
    """So that a slip of the hand cannot replace a recording or the store."""
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise InputError(f"a report is an HTML file, which {out} is not: give --out NAME.html")
    return out


def _write(out: Path, text: str) -> Path:
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(f".{out.name}.partial")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        return draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
