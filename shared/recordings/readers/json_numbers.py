"""A JSON list of numbers as an array. It is the quickest way from text to floats that Python has."""

import sys
from collections.abc import Callable
from typing import cast

import numpy as np

from shared.arrays import Floats

if sys.version_info < (3, 14):
    import simdjson

    def numbers_parser() -> Callable[[bytes], Floats]:
        """It keeps its buffers from call to call. It raises ValueError, TypeError or RuntimeError."""
        parser = simdjson.Parser()
        return lambda text: np.frombuffer(cast(simdjson.Array, parser.parse(text)).as_buffer(of_type="d"))

else:  # simdjson has no wheel here, and orjson takes twice as long
    import orjson

    def numbers_parser() -> Callable[[bytes], Floats]:
        return lambda text: np.fromiter(orjson.loads(text), float)
