"""A page of figures in one file, which needs no network and sends nothing to one."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from plotly import graph_objects as go

PageSection = tuple[str, Sequence[str], go.Figure | None]  # a heading, paragraphs and a figure

# Left to itself, Plotly shows a button that uploads the chart, and with it the user's structure.
_CONFIG = {"displaylogo": False, "showSendToCloud": False, "modeBarButtonsToRemove": ["sendChartToCloud"]}
_HEIGHT = "min(560px, 75vw)"  # a scene is scaled to its height, so a tall one is cropped on a phone
_STYLE = (
    "body{font:16px/1.4 system-ui,sans-serif;max-width:64em;margin:1em auto;padding:0 1em;"
    "overflow-wrap:anywhere}select{font:inherit;max-width:100%}"
)


def page(title: str, sections: Iterable[PageSection]) -> str:
    body, first = [], True
    for heading, paragraphs, figure in sections:
        body += [f"<h2>{escape(heading)}</h2>", *(f"<p>{escape(each)}</p>" for each in paragraphs)]
        if figure is not None:
            body.append(
                figure.to_html(
                    full_html=False, include_plotlyjs=first, default_height=_HEIGHT, config=_CONFIG
                )
            )
            first = False
    script = (Path(__file__).parent / "static" / "animation.js").read_text("utf-8")
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
        f"<style>{_STYLE}</style></head><body><h1>{escape(title)}</h1>{''.join(body)}"
        f"<script>{script}</script></body></html>\n"
    )
