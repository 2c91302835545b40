"""The hub's processes, and whether they still run."""

from dataclasses import dataclass

from sqlalchemy import bindparam, delete, select, update

from fusion_center.store.schema import Queries, workers

LEASE_S = 60.0  # a worker that has not written for this long is taken for dead
STALLED_S = 12.0  # and after this long it is not healthy, as it writes every second
_NAMED = select(workers.c.name).where(workers.c.name == bindparam("name"))
_BEAT = update(workers).where(workers.c.name == bindparam("worker"))


@dataclass(frozen=True)
class Worker:
    name: str
    seen_s: float
    running: bool
    problem: str | None  # such as a lost broker

    @property
    def healthy(self) -> bool:
        return self.running and self.problem is None


class Workers(Queries):
    def all(self) -> list[Worker]:
        return [
            Worker(
                name,
                seen_s,
                not stopped and abs(self._now_s - seen_s) < LEASE_S,
                problem or self._lag(seen_s),
            )
            for name, seen_s, problem, stopped in self._run(select(workers).order_by(workers.c.name))
        ]

    def join(self, name: str) -> None:
        self._run(delete(workers).where(workers.c.seen_s < self._now_s - LEASE_S))
        self._upsert(workers, [{"name": name, "seen_s": self._now_s, "problem": None, "stopped": False}])

    def has(self, name: str) -> bool:
        """False if the store has forgotten this worker, as it does when a backup is restored."""
        return self._run(_NAMED, {"name": name}).first() is not None

    def beat(self, name: str, problem: str | None = None, stopped: bool = False) -> None:
        self._run(_BEAT, {"worker": name, "seen_s": self._now_s, "problem": problem, "stopped": stopped})

    def _lag(self, seen_s: float) -> str | None:
        if STALLED_S < self._now_s - seen_s < LEASE_S:
            return "the hub has stopped writing to its store: it hangs, or the store is locked or full"
        return None
