"""A JSON list of numbers as an array. It is the quickest way from text to floats that Python has."""

import sys
from typing import cast

import numpy as np

from shared.arrays import Floats

if sys.version_info < (3, 14):
    import simdjson

    def parse_numbers(text: bytes) -> Floats:
        """Raises ValueError, TypeError or RuntimeError for anything else."""
        return np.frombuffer(cast(simdjson.Array, simdjson.Parser().parse(text)).as_buffer(of_type="d"))

else:  # simdjson has no wheel here, and orjson takes twice as long
    import orjson

    def parse_numbers(text: bytes) -> Floats:
        numbers = orjson.loads(text)
        return np.fromiter(numbers, float, len(numbers))
