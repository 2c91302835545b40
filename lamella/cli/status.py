"""lamella status"""

import getpass
from typing import Annotated, Any

import typer

from lamella.cli.hub_options import Config, StoreAt
from lamella.cli.output import JsonFlag, print_json, print_table
from shared.errors import InputError

FEW = 10  # structures whose gateways are all listed; of more, only gateways in trouble are


def command(
    structure: Annotated[str | None, typer.Argument(help="Only this structure.")] = None,
    config: Config = None,
    store: StoreAt = None,
    acknowledge: Annotated[int | None, typer.Option(metavar="ALERT", help="First acknowledge this.")] = None,
    seen: Annotated[
        int | None,
        typer.Option(
            metavar="REVISION", help="Acknowledge it only if it is still at the revision that you read."
        ),
    ] = None,
    alert: Annotated[
        int | None, typer.Option("--alert", metavar="ALERT", help="Show only this alert's log.")
    ] = None,
    note: Annotated[str, typer.Option(help="What to add to the log, with --alert or --acknowledge.")] = "",
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who you are, for the log.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show each structure's state, its gateways and the open alerts."""
    from lamella.workflows import status as work
    from lamella.workflows.hub_settings import open_store

    if note and acknowledge is None and alert is None:
        raise InputError("--note goes with --alert ALERT or --acknowledge ALERT")
    if seen is not None and acknowledge is None:
        raise InputError("--seen goes with --acknowledge ALERT")
    with open_store(config, store) as opened:
        if acknowledge is not None:
            work.acknowledge(opened, acknowledge, note, by or _user(), seen)
            note = ""
        if alert is None:
            result, show = work.status(opened, structure), _show
        else:
            result, show = work.alert_log(opened, alert, note, by or _user()), _show_log
    print_json(result) if as_json else show(result)


def _user() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"


def _show_log(result: dict[str, Any]) -> None:
    from fusion_center.alerts.episodes import date

    alert = result["alert"]
    state = "open" if alert["open"] else "closed"
    print(_printable(f"Alert {alert['id']} of {alert['structure']}, revision {alert['revision']}, {state}."))
    print(_printable(alert["text"]))
    steps = ((date(e["time_s"]), e["what"], e["by"] or "the hub", e["text"]) for e in result["events"])
    print_table(("When", "Step", "Who", "What"), ([_printable(cell) for cell in step] for step in steps))


def _show(result: dict[str, Any]) -> None:
    structures, hub = result["structures"], result["hub"]
    gateways = [
        (
            each["structure"],
            g["name"],
            g["heard"] or "never",
            (g["status"] or {}).get("backlog"),
            trouble or "none",
        )
        for each in structures
        for g in each["gateways"]
        if (trouble := "\n".join(g["troubles"])) or len(structures) <= FEW
    ]
    alerts = [
        (
            a["id"],
            a["structure"],
            a["level"],
            a["text"],
            a["acknowledged_by"] or "yes" if a["acknowledged_s"] else "no",
            a["note"],
        )
        for a in result["alerts"]
    ]
    aside = [
        (f"{e['structure']}/{e['gateway']}".strip("/"), e["reason"], e["messages"], e["detail"])
        for e in result["set_aside"]
    ]
    states = [(each["structure"], each["state"], _detail(each)) for each in structures]
    for title, headings, rows in (
        ("Structures", ("Structure", "State", "Findings"), states),
        ("Gateways", ("Structure", "Gateway", "Last heard", "Backlog", "Trouble"), gateways),
        ("Open alerts", ("Alert", "Structure", "Level", "What", "Acknowledged", "Last note"), alerts),
        ("Messages set aside", ("From", "Reason", "Count", "The last"), aside),
    ):
        if rows:
            print_table(headings, ([_printable(cell) for cell in row] for row in rows), title)
    running = [worker for worker in hub["workers"] if worker["running"]]
    print(f"Hub: {'running' if running else 'NOT running'}. Decisions stored: {result['decisions_stored']}.")
    for problem in hub["problems"]:
        print(_printable(f"The hub is not well: {problem}."))


def _detail(state: dict[str, Any]) -> str:
    from shared.protocol.verdict import AddedLoad, Coverage

    lines = [
        f"member {f['member']}: {f['grade']}, {f['loss']:.0%} loss, {f['confidence']:.0%} confidence"
        for f in state["findings"]
    ]
    if state["state"] == "damaged" and not lines:
        lines.append(state["label"])
    lines += state["reasons"]
    if state["added_load"]:
        lines.append(AddedLoad(**state["added_load"]).in_words())
    if state["state"] == "intact" and state["coverage"]:
        lines.append(Coverage(**state["coverage"]).in_words())
    now = {(f["member"], f["grade"]) for f in state["findings"]}
    lines += [
        f"member {w['member']} was {w['grade']} at worst, {w['loss']:.0%} loss"
        for w in state["worst"]
        if (w["member"], w["grade"]) not in now
    ]
    if state["stale"] and (last := state["last_known"]):
        lines.append(f"at {state['assessed']} it was {last['state']}")
    return "\n".join(lines)


def _printable(cell: object) -> str:
    """A gateway's words must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in ("" if cell is None else str(cell)))
