"""lamella demo"""

import math
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, progress_bar
from lamella.cli.sites import Example, Seed, shares
from shared.progress import Progress

UNATTENDED_S = 300.0  # with no terminal to take a Ctrl-C, it ends once its page has been unused for so long


def command(
    example: Annotated[
        Example, typer.Option(case_sensitive=False, help="The paper's ideal conditions, or realistic ones.")
    ] = Example.field,
    damage: Annotated[
        list[str] | None,
        typer.Option(metavar="MEMBER:LOSS|none", help="Repeat it for several.", show_default="105:0.5"),
    ] = None,
    seed: Seed = 0,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of the web page; 0 takes any free one.")] = 0,
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Such as mqtt://127.0.0.1:1883. Without it, one is started."),
    ] = None,
    pace: Annotated[
        float, typer.Option(min=0, max=3600, metavar="SECONDS", help="Real time for each simulated window.")
    ] = 1.5,
    headless: Annotated[bool, typer.Option("--headless", help="Run flat out to the end, and exit.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Watch a simulated dome, first healthy and then damaged, with real gateways, broker and hub."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    losses = shares(damage or ["105:0.5"], "--damage")

    from rich.console import Console

    from lamella.demo.scene import terminal
    from lamella.demo.story import prepared
    from lamella.demo.world import World

    @contextmanager
    def waiting(address: str) -> Iterator[Progress]:
        until = "you press Ctrl-C" if idle_s == math.inf else "the run ends"
        console.out(f"The page is at {address} until {until}.", highlight=False)
        note(f"Preparing the {example} example, which is trained and commissioned only the first time.")
        with progress_bar() as progress:
            yield progress

    world, console = World(example.value, seed), Console(stderr=as_json)
    world.check(losses)
    attended = os.isatty(0) or os.isatty(1)
    pace_s, idle_s = (0.0, 0.0) if headless else (pace, math.inf if attended else UNATTENDED_S)
    with prepared(world, waiting, port, broker) as demo, terminal(console, demo.address) as show:
        result = demo.play(losses, pace_s, idle_s, show)
    if as_json:
        print_json(result)
    else:
        found = (f"member {f['member']} ({f['grade']}, {f['loss']:.0%} loss)" for f in result["findings"])
        print(f"Final state: {', '.join([result['state'], *found])}.")
        print(f"Decisions: {result['decisions_sent']} sent, {result['decisions_stored']} stored.")
