"""Templates, in which every value is escaped."""

import json
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from fusion_center.web import formatting
from fusion_center.web.places import place_of

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {name: getattr(formatting, name) for name in formatting.__all__}
_environment.filters["place_of"] = place_of
_environment.filters["json"] = partial(json.dumps, separators=(",", ":"))
_environment.globals["plotly_version"] = version("plotly")


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(f"{template}.html").render(values)
