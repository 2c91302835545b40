"""Finds the episodes in a structure's history: each is what one alert is about. It knows of no store."""

import math
import time
from dataclasses import dataclass, field

from fusion_center.alerts.sightings import TRAILS, WHOLE, Sighting
from fusion_center.intake.timeline import Slots
from fusion_center.store import Spell
from fusion_center.store.alerts import LEVELS, Kind, Level
from fusion_center.store.assessments import Judged
from shared.site import Alerting

RECOVERY = 3  # windows in a row that must show a subject clearly better, for a relapse to be news
END = 18  # windows in a row that must show nothing, for an episode to end: about an hour


def rank(level: Level | None) -> int:
    return -1 if level is None else LEVELS.index(level)


@dataclass
class Episode:
    spells: list[Spell] = field(default_factory=list)  # oldest first
    until_s: float | None = None
    sighted: Judged | None = None  # the last window that showed it
    doubt: str = ""  # why it may still be there, though it has ended

    @property
    def since_s(self) -> float:
        return self.spells[0].since_s

    @property
    def level(self) -> Level:
        return max((spell.level for spell in self.spells), key=rank)

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(spell.name for spell in self.spells if spell.name != WHOLE))


class Tracer:
    """Follows one kind of alert through windows in time order, from `since_s` on."""

    def __init__(self, kind: Kind, slots: Slots, settings: Alerting, since_s: float = -math.inf) -> None:
        self.kind, self.since_s = kind, since_s
        self._trail, self._slots, self._settings = TRAILS[kind], slots, settings
        self.step = self._trail.step(settings) - 1e-9  # so that 0.4 to 0.5 is a step of 0.1
        self._end = math.ceil(END * slots.step_s / slots.window_s)
        self.episodes: list[Episode] = []
        self.seen_s = -math.inf

    @property
    def running(self) -> Episode | None:
        return self.episodes[-1] if self.episodes and self.episodes[-1].until_s is None else None

    def see(self, row: Judged) -> None:
        if row.time_s < self.since_s:
            return
        passed_s, self.seen_s = row.time_s - self.seen_s, row.time_s
        sightings, episode = self._trail.sightings(row.assessment, self._settings), self.running
        if not episode:
            if not sightings:
                return
            self.episodes.append(episode := Episode())
        newest = {spell.name: spell for spell in episode.spells}
        for name, spell in newest.items():
            if passed_s > self._slots.patience_s:  # not knowing is no recovery
                spell.better = 0
            if name not in sightings and passed_s > 0 and (not spell.over or name == WHOLE):
                spell.better = spell.better + 1 if self._trail.is_clear(row.assessment, name) else 0
                spell.over |= spell.better >= RECOVERY
        for name, sighting in sightings.items():
            self._follow(episode, newest.get(name), name, sighting, row.time_s)
        if sightings:
            episode.sighted = row
        elif newest[WHOLE].better >= self._end:
            episode.until_s, episode.doubt = row.time_s, self._doubt(episode, row)

    def text(self, episode: Episode) -> str:
        """A sentence or two for each subject, the worst first."""
        stories = []
        for name in episode.subjects or (WHOLE,):
            own = [spell for spell in episode.spells if spell.name == name]
            worst, last = max(own, key=lambda spell: (rank(spell.level), spell.amount)), own[-1]
            span = f"from {date(worst.since_s)} to {date(worst.last_s + self._slots.window_s)}"
            if last.over or last.last_s < self.seen_s:
                story = f"{self._trail.worst(worst)}, {span}."
                if worst is not last:
                    story += f" It was last seen at {date(last.last_s + self._slots.window_s)}."
            else:
                story = f"{last.words}, since {date(last.since_s)}."
                if last.better or (rank(worst.level), worst.amount - self.step) > (
                    rank(last.level),
                    last.amount,
                ):
                    story += f" At worst: {self._trail.worst(worst)}, {span}."
            stories.append((rank(worst.level), worst.amount, story))
        return " ".join(story for *_, story in sorted(stories, reverse=True))

    def _follow(self, episode: Episode, spell: Spell | None, name: str, now: Sighting, time_s: float) -> None:
        if spell is None or spell.over:
            episode.spells.append(Spell(name, time_s, time_s, *now))
            return
        milder = rank(now.level) < rank(spell.level)
        clearly = rank(now.level) <= rank(spell.level) and now.amount <= spell.amount - self.step
        spell.better = spell.better + 1 if milder or clearly else 0
        # An estimate that wavers about the edge of a grade is no recovery, unless it stays on the good side.
        if spell.better >= (RECOVERY if clearly else self._end):
            spell.over = True
            episode.spells.append(Spell(name, time_s, time_s, *now, now.level, now.amount))
            return
        spell.last_s, spell.words = time_s, now.words
        spell.level, spell.amount = max(spell.level, now.level, key=rank), max(spell.amount, now.amount)

    def _doubt(self, episode: Episode, row: Judged) -> str:
        if episode.sighted and (episode.sighted.held or episode.sighted.models != row.models):
            return "The model or baseline is newer than this alert, and may hide what was not put right."
        unseen = [name for name in episode.subjects if not self._trail.is_clear(row.assessment, name)]
        return f"The sensors cannot check {', '.join(unseen)}, so it may still be there." if unseen else ""


def date(time_s: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(time_s))
