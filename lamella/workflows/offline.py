"""A structure's gateways in one process, with no broker behind them."""

from edge_node.scoring.hours import SPARING, Rota
from edge_node.scoring.pipeline import Pipeline
from edge_node.windowing.conditioning import Conditioner
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.signals.blocks import Block


class Offline:
    def __init__(self, bundle: Bundle, rota: Rota = SPARING) -> None:
        self._site = bundle.site
        self._pipelines = {name: Pipeline(bundle, name, rota) for name in bundle.manifest.gateways}
        self.restart()

    def restart(self) -> None:
        """Forget all that was seen."""
        self._conditioners = {name: Conditioner(self._site, name) for name in self._pipelines}

    def decide(self, gateway: str, block: Block | None) -> list[Decision]:
        """None ends a recording."""
        conditioner = self._conditioners[gateway]
        windows = conditioner.push(block) if block else conditioner.flush()
        return [self._pipelines[gateway].decide(window) for window in windows]
