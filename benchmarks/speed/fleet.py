"""One hub on SQLite with 10,000 gateways on 2,500 structures, in real time.

The structures share one trained model under 2,500 names, and each still has its own monitor. Every gateway
keeps its own phase, sends a decision each window and a status every two minutes.
"""

import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figure import Figure, at_most
from benchmarks.hub_rig import SEED, running
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.protocol.messages import HEARTBEAT_S

STRUCTURES = 2500
EARLIER = 18  # an hour of windows is sent beforehand; a monitor's arrays have their full size from the first
SETTLING_S = 90.0
STATUS = -1  # in place of a decision's number


def measure(bundle: Bundle | None = None, seconds: float = 200.0) -> list[Figure]:
    with running(bundle or commissioned_example("field", SEED), STRUCTURES) as rig:
        senders = [(name, gateway) for name in rig.names for gateway in rig.bundle.manifest.gateways]
        random, window_s, start_s = np.random.default_rng(SEED), rig.window_s, time.time()
        phases_s = dict(zip(senders, random.uniform(0, window_s, len(senders)).tolist(), strict=True))

        def decision(sender: tuple[str, str], seq: int) -> bytes:
            return rig.decision(*sender, seq, start_s + phases_s[sender] + (seq - EARLIER - 1) * window_s)

        for first in range(0, len(senders), 200):
            some = senders[first : first + 200]
            rig.sender.sendall(b"".join(rig.status(*sender) for sender in some))
            rig.deliver([decision(sender, seq) for sender in some for seq in range(EARLIER)])

        # Windows that fell due meanwhile are sent at once. The timing starts when all is in step again.
        since_s = time.time() - start_s + SETTLING_S
        events = [
            (at_s, sender, seq)
            for sender, phase_s in phases_s.items()
            for seq, at_s in enumerate(np.arange(phase_s, since_s + seconds, window_s).tolist(), EARLIER)
        ]
        decided = len(senders) * EARLIER + len(events)
        for sender, phase_s in zip(senders, random.uniform(0, HEARTBEAT_S, len(senders)), strict=True):
            beats_s = np.arange(since_s - SETTLING_S + phase_s, since_s + seconds, HEARTBEAT_S)
            events += [(at_s, sender, STATUS) for at_s in beats_s.tolist()]
        hub, sent_s = psutil.Process(rig.hubs[0].pid), dict[tuple[str, str, int], float]()
        for at_s, sender, seq in sorted(events):
            time.sleep(max(start_s + at_s - time.time(), 0))
            if seq != STATUS and at_s >= since_s:
                if not sent_s:
                    hub.cpu_percent()
                sent_s[*sender, seq] = time.perf_counter()
            rig.sender.sendall(rig.status(*sender) if seq == STATUS else decision(sender, seq))
        rig.wait_for(decided)
        load = hub.cpu_percent() / 100
        peak_kb = Path(f"/proc/{hub.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        mistakes = rig.mistakes()
    # An acknowledgement follows the commit that holds both the decision and the new grade.
    waits_ms = [1e3 * (rig.acknowledged_s[key] - at_s) for key, at_s in sent_s.items()]
    return [
        at_most("10,000 gateways: the hub's peak memory, MB", int(peak_kb) * 1024 / 1e6, 1000),
        Figure("10,000 gateways: median from a decision to its stored grade, ms", float(np.median(waits_ms))),
        at_most(
            "10,000 gateways: p99 from a decision to its stored grade, ms", np.quantile(waits_ms, 0.99), 100
        ),
        Figure("10,000 gateways: the hub's share of one core", load),
        at_most("10,000 gateways: decisions lost or doubled, and structures graded wrongly", mistakes, 0),
    ]
