"""Whether the hub works: the one answer that pages, `/health` and `lamella status` all give."""

from dataclasses import dataclass

from fusion_center.store.database import Store, StoreError


@dataclass(frozen=True)
class HubHealth:
    healthy: bool
    running: bool
    problems: tuple[str, ...]  # in words; failing notices, or one worker of several, leave it healthy


def hub_health(store: Store) -> HubHealth:
    """It answers even when the store does not."""
    own = (store.failure,) if store.failure else ()
    try:
        with store.read() as db:
            running, failing = [each for each in db.workers.all() if each.running], db.notices.failing()
    except StoreError as error:
        return HubHealth(False, bool(own), own or (str(error),))
    problems = [*own, *(worker.problem for worker in running if worker.problem)]
    healthy = not own and any(worker.healthy for worker in running)
    if failing:
        problems.append(f"notices that cannot be sent: {failing}; `lamella notify` tells why")
    return HubHealth(healthy, bool(running or own), tuple(dict.fromkeys(problems)))
