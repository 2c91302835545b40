"""lamella hub"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from lamella.cli.hub_options import Config, StoreAt
from lamella.cli.output import note
from lamella.cli.running import given, log_to_stderr, stop_on_signal


def command(
    config: Config = None,
    model: Annotated[
        list[Path] | None, typer.Option(help="A structure's bundle, or a folder of them. Repeat it for more.")
    ] = None,
    store: StoreAt = None,
    broker: Annotated[
        str | None,
        typer.Option(help="mqtts://HOST:PORT, or mqtt:// on this machine. Without it, one is started."),
    ] = None,
    ca: Annotated[Path | None, typer.Option(help="The authority behind the broker's certificate.")] = None,
    cert: Annotated[Path | None, typer.Option(help="The hub's certificate.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's key.")] = None,
    broker_port: Annotated[int, typer.Option(min=1, max=65535, help="Of the broker that is started.")] = 1883,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Of the web page.")] = None,
    worker: Annotated[
        str | None, typer.Option(help="This process's name, where several share a store.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the settings and the models.")] = False,
) -> None:
    """Run the hub: store the gateways' decisions, assess each structure, and raise alerts."""
    from fusion_center.interpreter import tune_interpreter
    from fusion_center.settings import HubSettings
    from lamella.workflows.hub import check_hub, run_hub
    from lamella.workflows.hub_settings import hub_settings
    from shared.service.settings_files import settings_from

    filed = hub_settings(config)
    fields = dict(filed) | given(models=model or None, store=store, worker=worker)
    fields["broker"] = dict(filed.broker or {}) | given(url=broker, ca=ca, cert=cert, key=key) or None
    fields["web"] = dict(filed.web) | given(port=port)
    settings = settings_from(HubSettings, fields, "the options")

    if check:
        note(f"The hub can start. Structures: {', '.join(check_hub(settings)):.500}")
    else:
        log_to_stderr()
        logging.getLogger("alembic").setLevel(logging.WARNING)
        logging.getLogger("apprise").setLevel(logging.ERROR)  # else a line for every attempt
        tune_interpreter()
        run_hub(settings, stop_on_signal(), broker_port)
