"""A Raspberry Shake's UDP packets, saved one a line."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from shared.protocol.shake_packet import Packet, parse_packet
from shared.recordings.clock import pace_of
from shared.recordings.columns import Column, Columns, Unreadable
from shared.recordings.options import ReadOptions
from shared.recordings.readers.traces import Trace, from_traces
from shared.recordings.readers.variables import require_loadable


def read(path: Path, options: ReadOptions) -> Columns:
    require_loadable(4 * path.stat().st_size)
    channels: dict[str, list[Packet]] = defaultdict(list)
    skipped = 0
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in filter(str.strip, file):
            try:
                packet = parse_packet(line.encode())
                channels[packet.channel].append(packet)
            except ValueError:
                skipped += 1
    traces = []
    for name, packets in channels.items():
        if (pace := pace_of(np.unique([packet.time_s for packet in packets]))) is None:
            raise Unreadable(f"one packet of {name} shows no rate: record for longer")
        rate_hz = round(len(packets[0].counts) / pace.tick)  # a Shake's is a whole number
        column = Column(name, "counts")
        traces += [Trace(column, rate_hz, p.time_s, len(p.counts), p.counts.__getitem__) for p in packets]
    source = from_traces(traces)
    if skipped:
        source.notes[f"Lines skipped because they are no packet: {skipped}"] = None
    return source
