"""When a gateway's Status is worth its bytes."""

import math
import re

from shared.protocol.messages import HEARTBEAT_S, Status

PAUSE_S = 1.0  # between statuses, however fast things change
BEHIND = 8  # decisions; a smaller backlog is just on its way


class Heartbeat:
    def __init__(self) -> None:
        self._sent_s = -math.inf
        self._news: object = None

    def hurry(self) -> None:
        self._sent_s = -math.inf

    def is_due(self, status: Status, now_s: float) -> bool:
        return now_s - self._sent_s >= (PAUSE_S if _news(status) != self._news else HEARTBEAT_S)

    def sent(self, status: Status, now_s: float) -> None:
        self._sent_s, self._news = now_s, _news(status)


def _news(status: Status) -> object:
    """What the hub should hear of at once. A count that keeps rising can wait for the next beat."""
    problems = [re.sub(r"\d+", "", problem) for problem in status.problems]
    models = status.model, status.edition, status.refused_model
    return models, status.commissioning, status.backlog > BEHIND, status.saved_windows, problems
