"""lamella commission"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lamella.cli.hub_options import Config, StoreAt
from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import reads_recordings
from lamella.cli.sites import Model
from shared.errors import InputError

if TYPE_CHECKING:
    from shared.model.record import FrameFit
    from shared.recordings import ReadOptions


@reads_recordings
def command(
    model: Model,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="Recordings of the healthy structure.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Learn from the gateways of a running hub.")] = False,
    now: Annotated[
        bool, typer.Option("--now", help="With --live: use what has come, enough or not.")
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="Extend the baseline to new temperatures and loadings.")
    ] = False,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Fit again, from the windows that this model has kept."),
    ] = None,
    despite_damage: Annotated[
        bool, typer.Option("--despite-damage", help="Even if the structure has changed. This is recorded.")
    ] = False,
    remark: Annotated[
        str | None, typer.Option("--note", metavar="TEXT", help="Why, or by whom. Reports show it.")
    ] = None,
    config: Config = None,
    store: StoreAt = None,
    show: Annotated[bool, typer.Option("--list", help="List the baselines that are kept.")] = False,
    restore: Annotated[
        int | None, typer.Option(metavar="REVISION", help="Go back to an earlier one.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: "ReadOptions",
) -> None:
    """Learn the healthy baseline, or extend it, from files or live."""
    from shared.model.bundle import Bundle

    if bool(files) + live + show + (restore is not None) + (source is not None) != 1:
        raise InputError(
            "give one of: recordings of the healthy structure, --live, --from, --list or --restore"
        )
    if (add or despite_damage or (remark and not source)) and not (files or live):
        raise InputError("--add, --despite-damage and --note need recordings or --live")
    before = Bundle.open(model).manifest if add else None
    if files:
        from lamella.workflows.commission import commission

        with progress_bar() as progress:
            bundle = commission(
                model, files, options, progress, add=add, despite_damage=despite_damage, note=remark
            )
    elif live:
        from lamella.workflows.commission import commission_live
        from lamella.workflows.hub_settings import open_store

        if not add:
            note("Gathering healthy windows. The hub goes on if you stop this and run it again later.")
        with open_store(config, store) as opened, progress_bar() as progress:
            bundle = commission_live(model, opened, now, despite_damage, progress, add=add, note=remark)
    elif source:
        from lamella.workflows.commission import commission_from

        with progress_bar() as progress:
            bundle = commission_from(model, source, progress, note=remark)
    else:
        bundle = Bundle.open(model) if show else Bundle.open(model, restore).make_current()

    if bundle.manifest == before:
        note("Nothing was found, and the baseline covers these conditions already, so it is as it was.")

    kept = [
        {
            "revision": each.revision,
            "current": each == bundle.manifest,
            "created": each.created.isoformat(),
            **learned.model_dump(mode="json"),
        }
        for each in bundle.revisions()
        if (learned := each.commissioning)
    ]
    if as_json:
        print_json(kept)
        return
    rows = (
        (
            f"{each['revision']}{' (in use)' * each['current']}",
            each["created"][:16].replace("T", " "),
            each["windows"],
            "{:g} to {:g}".format(*each["temperatures_c"]) if each["temperatures_c"] else "not measured",
            _remarks(each, kept),
        )
        for each in kept
    )
    print_table(("revision", "learned (UTC)", "windows", "°C", "remarks"), rows, "Baselines")
    if (learned := bundle.manifest.commissioning) and learned.frame:
        _print_fit(learned.frame)


def _remarks(revision: dict[str, Any], kept: list[dict[str, Any]]) -> str:
    """A growth's are only what it added."""
    if not (growth := revision["growth"]):
        return "; ".join(revision["notes"])
    earlier: list[str] = next((each["notes"] for each in kept if each["revision"] == growth["parent"]), [])
    added = f"the {growth['by']} added to revision {growth['parent']}: {growth['added']}"
    return "; ".join([added, *revision["notes"][len(earlier) :]])


def _print_fit(fit: "FrameFit") -> None:
    headings = "measured, Hz", "drawn, Hz", "MAC", "fitted, Hz", "MAC"
    rows = ([f"{value:.2f}" for value in mode.model_dump().values()] for mode in fit.modes)
    if fit.modes:
        print_table(headings, rows, "The frame against the measurements")
    print_table(("what fitting changed",), ([change] for change in fit.changes))
