"""The options of every command that reads recordings: one for each field of `ReadOptions`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Where a file does not say")


def _reading_options(
    *,
    rate_hz: Annotated[
        float | None, _option("--rate", "HZ", "The sample rate of files that carry none.")
    ] = None,
    unit: Annotated[
        str | None, _option("--unit", "UNIT", "The unit of channels that state none, such as g.")
    ] = None,
    time_column: Annotated[
        str | None, _option("--time-column", "NAME", "The time column's heading or number, or none.")
    ] = None,
    time_unit: Annotated[str | None, _option("--time-unit", "UNIT", "s, ms, us, ns, min, h or days.")] = None,
    variable: Annotated[
        str | None, _option("--variable", "NAME", "The MATLAB variable, the sheet or the TDMS group.")
    ] = None,
    channels: Annotated[
        str | None,
        _option("--channels", "A,B", "Read only these channels, by name or number, in this order."),
    ] = None,
    month_first: Annotated[bool, _option("--month-first", None, "01/02/2024 is in January.")] = False,
) -> None:
    """Only its signature is used."""


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the reading options in place of the command's `options`, which gets them as one value."""
    added, signature = inspect.signature(_reading_options).parameters, inspect.signature(command)
    parameters = [
        *(each for each in signature.parameters.values() if each.name != "options"),
        *added.values(),
    ]

    @wraps(command)
    def gathering(**given: Any) -> None:
        from shared.recordings import ReadOptions  # not for `--help`, which is quicker without NumPy

        options = ReadOptions(**{name: given.pop(name) for name in added})
        command(**given, options=options)

    vars(gathering)["__signature__"] = signature.replace(parameters=parameters)
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering
