"""The whole pipeline on files, with no broker."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_node.events.recorder import EventRecorder
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.events.aftermath import Aftermath, awaiting
from fusion_center.events.joining import Event, Felt, joined
from fusion_center.training.migration import upgraded
from lamella.workflows.channels import SiteReader, matching_notes
from lamella.workflows.offline import Offline
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.progress import Progress, part, quiet
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment, GatewayFault
from shared.recordings import ReadOptions, open_with
from shared.signals.blocks import Block

NO_VERDICT = Assessment(time_s=0, state="unknown", unknown="all")
_GRAVITY = {"intact": 0, "unknown": 0, "changed": 1, "damaged": 2}


@dataclass
class Analysis:
    file: str
    assessment: Assessment = NO_VERDICT  # its sensor faults are those of any window
    history: list[Assessment] = field(default_factory=list)  # after each window
    decisions: dict[str, list[Decision]] = field(default_factory=dict)  # by gateway, without their scores
    notes: tuple[str, ...] = ()  # what was assumed in reading
    error: str | None = None
    events: list[Event] = field(default_factory=list)
    start_s: float | None = None  # of its first sample

    def to_json(self) -> dict[str, Any]:
        verdict = self.assessment.model_dump(mode="json", exclude={"time_s"})
        windows = max(map(len, self.decisions.values()), default=0)
        events = [event.to_json(self.start_s or 0) for event in self.events]
        more = {"events": events, "windows": windows, "notes": self.notes, "error": self.error}
        return {"file": self.file, **verdict, **more}


def analyze(
    model: Path | str,
    files: Sequence[Path | str],
    options: ReadOptions | None = None,
    together: bool = False,
    progress: Progress = quiet,
) -> list[Analysis]:
    """Judge the recordings in `files` against the `model` folder, with no broker.

    Each file gets one analysis; with `together` they are parts of one recording, and share one. `options`
    supply what a file does not state, such as its rate in Hz. A file that cannot be read gets an `error`.

        (result,) = analyze("model", ["friday.csv"])
        result.assessment.state  # "intact", "changed", "damaged" or "unknown"
    """
    bundle = upgraded(Bundle.open(model), progress)
    offline = Offline(bundle)
    groups = [files] if together else [[file] for file in files]
    results = []
    for done, group in enumerate(groups):
        reading = part(progress, done, len(groups))
        result = Analysis(", ".join(map(str, group)))
        try:
            judge(result, bundle, offline, _blocks(result, bundle, group, options or ReadOptions(), reading))
        except (InputError, OSError) as error:
            result = Analysis(result.file, error=str(error))
        results.append(result)
    return results


def _blocks(
    result: Analysis, bundle: Bundle, files: Sequence[Path | str], options: ReadOptions, progress: Progress
) -> Iterator[tuple[str, Block | None]]:
    site = bundle.site
    recordings = [open_with(options, Path(file), site.sampling.file_rate_hz) for file in files]
    reader = SiteReader(site)
    for recording in sorted(recordings, key=lambda each: each.start_s if each.dated else 0):
        yield from reader.blocks(recording, progress)
        result.notes += (*recording.notes, *matching_notes(site, recording))
    yield from ((gateway, None) for gateway in bundle.manifest.gateways)


def judge(
    result: Analysis, bundle: Bundle, offline: Offline, blocks: Iterable[tuple[str, Block | None]]
) -> None:
    """Fills in the result from each gateway's blocks, of which None is the last."""
    window_s = bundle.manifest.sampling.window_s
    timed = _decided(result, bundle, offline, blocks)
    if not timed:
        raise InputError(f"{result.file} is shorter than one window of {window_s:.4g} s: record for longer")
    monitor = Aftermath(Monitor(bundle), result.events, window_s, lambda: Monitor(bundle))
    made = [(gateway, monitor.excused(decision, time_s)) for time_s, gateway, decision in timed]
    for gateway, decision in made:
        result.decisions.setdefault(gateway, []).append(
            decision.model_copy(update={"scores": b"", "sample": b""})
        )
    for (time_s, gateway, decision), following in zip(timed, [*timed[1:], None], strict=True):
        monitor.add(gateway, decision, time_s)
        if following is None or following[0] > time_s + window_s / 4:
            result.history.append(monitor.assess())
    result.assessment = _verdict(result.history, made)
    strong = [event for event in result.events if event.strong]
    if strong and result.assessment.time_s < strong[-1].calm_s:  # as when the recording ends soon after it
        result.assessment = awaiting(result.assessment, strong[-1], window_s)


def _decided(
    result: Analysis, bundle: Bundle, offline: Offline, blocks: Iterable[tuple[str, Block | None]]
) -> list[tuple[float, str, Decision]]:
    """The decisions in time order, with the events left in the result.

    A clock that was set back must not hide the windows and events after it.
    """
    offline.restart()
    site, step_s = bundle.site, bundle.manifest.sampling.window_s / 2
    recorders = {gateway: EventRecorder(site, gateway) for gateway in bundle.manifest.gateways}
    timed, felt, latest_s = [], [], dict.fromkeys(recorders, -math.inf)
    for gateway, block in blocks:
        if block and result.start_s is None:
            result.start_s = block.start_s
        for report, _ in recorders[gateway].push(block) if block else recorders[gateway].flush():
            behind = report.start_s + report.duration_s < latest_s[gateway]
            time_s = latest_s[gateway] + step_s if behind else report.start_s
            felt += [Felt(gateway, time_s, report.is_strong(site.alerts), report)] if report.over else []
        for decision in offline.decide(gateway, block):
            latest_s[gateway] = max(decision.time_s, latest_s[gateway] + step_s)
            timed.append((latest_s[gateway], gateway, decision))
    result.events = joined(felt)
    return sorted(timed, key=lambda each: each[0])


def worst(history: Sequence[Assessment]) -> Assessment:
    """The last assessment, unless an earlier one found something that it lacks.

    First estimates are rough, so a loss is worse only if its whole interval is.
    """
    verdict = history[-1]
    for earlier in reversed(history[:-1]):
        if _GRAVITY[earlier.state] > _GRAVITY[verdict.state] or _worst_loss(earlier) > _worst_loss(
            verdict, True
        ):
            verdict = earlier
    return verdict


def _worst_loss(assessment: Assessment, at_most: bool = False) -> float:
    """The lower, or the upper, end of the worst finding's interval."""
    return max(
        ((each.loss_interval or (each.loss,) * 2)[at_most] for each in assessment.findings), default=0.0
    )


def _verdict(history: list[Assessment], made: list[tuple[str, Decision]]) -> Assessment:
    """The worst assessment, and the last of those: a recording is not intact for ending well."""
    # In its first two windows a monitor has nothing by which to tell a passing gust from a change.
    verdict = worst(history[2:] or history[-1:])
    earlier = () if verdict is history[-1] else ("this showed earlier in the recording, and not at its end",)
    faults = [
        GatewayFault(gateway=gateway, **fault.model_dump()) for gateway, each in made for fault in each.faults
    ]
    faults = list(dict.fromkeys([*faults, *history[-1].sensor_faults]))
    return verdict.model_copy(
        update={"sensor_faults": tuple(faults), "reasons": (*verdict.reasons, *earlier)}
    )
