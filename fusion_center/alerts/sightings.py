"""The kinds of alert that are drawn from a structure's history, so that late evidence raises them too.

A new one is a function that reads an assessment, a line in TRAILS, and its name in `store.alerts.Kind`.
"""

from collections.abc import Callable
from typing import NamedTuple

from fusion_center.store import Spell
from fusion_center.store.alerts import Kind, Level
from shared.protocol.verdict import Assessment
from shared.site import Alerting

WHOLE = ""  # the subject that stands for the structure, which is sighted whenever anything is
LOAD_STEP = 0.25  # of the level at which a load alerts: so much more is news again


class Sighting(NamedTuple):
    level: Level
    amount: float
    words: str


class Trail(NamedTuple):
    topic: str  # for a notice's title
    sightings: Callable[[Assessment, Alerting], dict[str, Sighting]]  # by subject
    is_clear: Callable[[Assessment, str], bool]  # of a subject that is not sighted: it would have been
    step: Callable[[Alerting], float]  # by how much an amount must grow to be news
    worst: Callable[[Spell], str]  # in words


def with_reasons(text: str, assessment: Assessment) -> str:
    return f"{text}: {'; '.join(assessment.reasons)}" if assessment.reasons else text


def _damage(assessment: Assessment, _: Alerting) -> dict[str, Sighting]:
    if assessment.state not in ("changed", "damaged"):
        return {}
    found = {WHOLE: Sighting("changed", 0, with_reasons("Changed, place uncertain", assessment))}
    for each in assessment.findings:
        level: Level = "changed" if each.grade in ("unknown", "intact") else each.grade
        words = f"{_loss(each.member, level, each.loss)} ({each.confidence:.0%} confidence)"
        found[each.member] = Sighting(level, each.loss, words)
    if assessment.state == "damaged" and assessment.label and not assessment.findings:
        found[assessment.label] = Sighting("changed", 0, f"Damaged: it matches the label {assessment.label}")
    return found


def _loss(member: str, level: Level, loss: float) -> str:
    return f"Member {member}: {level}, {loss:.0%} of its stiffness lost"


def _is_intact(assessment: Assessment, name: str) -> bool:
    return assessment.state == "intact" if name == WHOLE else assessment.grade(name) == "intact"


def _load(assessment: Assessment, settings: Alerting) -> dict[str, Sighting]:
    """Its amount is the load over the level at which it alerts."""
    if not (load := assessment.added_load):
        return {}
    pairs = (load.kg_m2, settings.added_load_kg_m2), (load.tonnes, settings.added_load_tonnes)
    amount = max((value / level for value, level in pairs if value and level), default=0)
    return {WHOLE: Sighting("warning", amount, f"It carries {load.in_words()}")} if amount >= 1 else {}


TRAILS: dict[Kind, Trail] = {
    "damage": Trail(
        "change or damage",
        _damage,
        _is_intact,
        lambda settings: settings.loss_step,
        lambda spell: _loss(spell.name, spell.level, spell.amount) if spell.amount else spell.words,
    ),
    "added_load": Trail(
        "added load",
        _load,
        lambda assessment, _: assessment.state != "unknown",
        lambda _: LOAD_STEP,
        lambda spell: f"An added load of {spell.amount:.1f} times the level that alerts",
    ),
}
