"""lamella edge"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.running import given, log_to_stderr, stop_on_signal
from shared.errors import InputError

if TYPE_CHECKING:
    from edge_node.settings import GatewaySettings


def command(
    more: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="More to replay.")] = None,
    config: Annotated[Path | None, typer.Option(help="A gateway.toml. Other options override it.")] = None,
    model: Annotated[Path | None, typer.Option(help="The folder that `lamella train` wrote.")] = None,
    gateway: Annotated[str | None, typer.Option(help="This gateway's name in the site.")] = None,
    broker: Annotated[str | None, typer.Option(help="mqtts://HOST:PORT, or mqtt:// on this machine.")] = None,
    ca: Annotated[
        Path | None, typer.Option(help="The authority that signed the broker's certificate.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(help="This gateway's certificate.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's key.")] = None,
    replay: Annotated[list[Path] | None, typer.Option(help="Recordings to play in place of sensors.")] = None,
    speed: Annotated[
        float | None, typer.Option(min=0, help="Of --replay: 1 is real time, 0 flat out.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(help="Sample rate of recordings that state none, in Hz.")
    ] = None,
    state: Annotated[Path | None, typer.Option(help="Where the outbox and saved windows are kept.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the settings and the model.")] = False,
    probe: Annotated[bool, typer.Option("--probe", help="Only show each channel's rate and noise.")] = False,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="How long --probe listens.")] = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Run a gateway: from sensors or recordings to decisions, delivered to the hub."""
    from edge_node.settings import GatewaySettings
    from lamella.workflows.edge import check_gateway
    from shared.service.settings_files import read_settings, settings_from

    if more and not replay:
        raise InputError(f"{more[0]} follows no option: write --replay {more[0]}, or --config {more[0]}")
    if more and replay and len(replay) > 1:
        raise InputError(
            "the order of the recordings is unclear: write --replay once, and all of them after it"
        )
    if not replay and (speed is not None or rate is not None):
        raise InputError("--speed and --rate go with --replay; a settings file has them under [[sources]]")
    if not config and not (model and gateway):
        raise InputError("give --config gateway.toml, or --model DIR --gateway NAME --replay FILE...")
    filed = read_settings(GatewaySettings, config) if config else None
    fields = dict(filed or {}) | given(name=gateway, model=model, state=state)
    fields["broker"] = dict(filed.broker if filed else {}) | given(url=broker, ca=ca, cert=cert, key=key)
    if replay:
        fields["sources"] = [given(kind="replay", files=replay + (more or []), speed=speed, rate_hz=rate)]
    settings = settings_from(GatewaySettings, fields, "the options")

    log_to_stderr()
    if check:
        unfed = check_gateway(settings)
        note(
            f"Gateway {settings.name} can start." + (f" No source feeds {', '.join(unfed)}." if unfed else "")
        )
        if as_json:
            print_json({"gateway": settings.name, "unfed": unfed})
    elif probe:
        _probe(settings, seconds, as_json)
    else:
        _run(settings, as_json)


def _run(settings: "GatewaySettings", as_json: bool) -> None:
    from edge_node.memory import return_freed_arrays
    from lamella.workflows.edge import run_gateway

    return_freed_arrays()
    stop = stop_on_signal()
    if os.isatty(2):
        with progress_bar() as progress:
            summary = run_gateway(settings, stop=stop, progress=progress)
    else:  # a service has no use for a bar, nor memory to spare
        summary = run_gateway(settings, stop=stop)
    if as_json:
        print_json(asdict(summary))
    else:
        print(f"{summary.decisions} decisions, {summary.backlog} unacknowledged, {summary.dropped} dropped")


def _probe(settings: "GatewaySettings", seconds: float, as_json: bool) -> None:
    from lamella.workflows.edge import probe_gateway

    reports, problems = probe_gateway(settings, seconds)
    if as_json:
        print_json({"channels": [asdict(report) for report in reports], "problems": problems})
        return
    print_table(
        ("Channel", "Rate, Hz", "Level", "Noise", "Noise per √Hz", "Missing"),
        (
            (
                r.channel,
                *(v if v is None else f"{v:.5g}" for v in (r.rate_hz, r.level, r.noise, r.density_per_rthz)),
                f"{r.missing:.1%}",
            )
            for r in reports
        ),
        title="In m/s², strain, mm and °C",
    )
    for problem in problems:
        note(problem)
