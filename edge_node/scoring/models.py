"""Which model bundle a gateway runs: the installed one, or a later one that the hub has rolled out."""

import hashlib
import logging
import math
import shutil
from pathlib import Path

import numpy as np

from edge_node import clock
from edge_node.delivery.journal import sync
from edge_node.scoring.pipeline import Pipeline
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.messages import encode
from shared.signals.blocks import Window
from shared.site import Site

log = logging.getLogger(__name__)

KEPT = 2  # the one in use, and one to fall back on
RETRY_S = 3600.0  # after a refusal that was the disk's fault


def check_name(site: Site, gateway: str) -> None:
    if gateway not in (names := [each.name for each in site.gateways]):
        raise InputError(f"{site.name} has no gateway {gateway!r}: use one of {', '.join(names)}")


def same_windows(one: Site, other: Site) -> bool:
    return (one.sampling, one.sensors) == (other.sampling, other.sensors)


def try_out(bundle: Bundle, gateway: str, recent: Window | None = None) -> None:
    """Decide a window of noise, and a real one if given, in a pipeline whose memory of them goes with it."""
    site = bundle.site
    check_name(site, gateway)
    pipeline = Pipeline(bundle, gateway)
    shape = len(site.channels(gateway)), site.sampling.window_samples
    noise = Window(0.0, np.random.default_rng(0).normal(0, site.ambient.shaking_m_s2, shape))
    for window in filter(None, (noise, recent)):
        encode(pipeline.decide(window))


class Models:
    """Rolled-out bundles are numbered folders, so that one rename switches, and one deletion falls back."""

    def __init__(self, installed: Bundle, gateway: str, folder: Path) -> None:
        self._installed, self._gateway = installed, gateway
        # Installing another bundle by hand overrides whatever was rolled out over the one before it.
        self._folder = folder / hashlib.sha256(installed.edition(gateway).encode()).hexdigest()[:12]
        for outdated in set(folder.glob("*")) - {self._folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        self._refused: tuple[str | None, float] = None, 0.0  # a version, and until when
        self.problem: str | None = None
        self._take_newest(self._rolled_out())

    @property
    def refused(self) -> str | None:
        version, until_s = self._refused
        return version if clock.uptime_s() < until_s else None

    @property
    def edition(self) -> str:
        return self.bundle.edition(self._gateway)

    def decide(self, window: Window, commissioning: bool) -> Decision:
        """If the model fails on the window, the decision holds no evidence, and a rolled-out model goes."""
        try:
            return self._pipeline.decide(window, commissioning)
        except Exception as error:  # whatever a model does, the gateway must go on
            failed = self.bundle
            if failed is self._installed:
                self._report(f"model {failed.version} failed on a window: {error!r}")
            else:
                self._discard(failed.path, failed.edition(self._gateway), error)
                self._take_newest([path for path in self._rolled_out() if path < failed.path])
            return Decision(model=failed.version, time_s=window.start_s, faults=window.faults)

    def roll_out(self, packed: bytes, version: str | None, recent: Window | None = None) -> None:
        """Verify a bundle, try it (also on a recent window), and switch to it; or else change nothing."""
        if version == self.edition:
            return
        earlier, trial = self._rolled_out(), self._folder / "trial"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(trial, ignore_errors=True)
            bundle = Bundle.unpack(packed, trial)
            version = bundle.edition(self._gateway)
            if version == self.edition:
                return
            if bundle.site.name != self._installed.site.name:
                raise InputError(f"it is for {bundle.site.name}, not {self._installed.site.name}")
            try_out(bundle, self._gateway, recent if same_windows(self.bundle.site, bundle.site) else None)
            for path in (*trial.rglob("*"), trial):
                sync(path)
            final = trial.rename(self._folder / f"{int(earlier[-1].name) + 1 if earlier else 0:06}")
            sync(self._folder)
        except Exception as error:
            self._discard(trial, version, error)
            return
        finally:
            shutil.rmtree(trial, ignore_errors=True)
        self._refused, self.problem = (None, 0.0), None
        self._take_newest([*earlier, final])
        for path in self._rolled_out()[:-KEPT]:
            shutil.rmtree(path, ignore_errors=True)
        log.info("now running model %s", self.edition)

    def _rolled_out(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]" * 6))

    def _take_newest(self, paths: list[Path]) -> None:
        for path in reversed(paths):
            try:
                bundle = Bundle.open(path)
                self._pipeline, self.bundle = Pipeline(bundle, self._gateway), bundle
                return
            except Exception as error:
                self._discard(path, None, error)
        self._pipeline, self.bundle = Pipeline(self._installed, self._gateway), self._installed

    def _discard(self, path: Path, version: str | None, error: Exception) -> None:
        shutil.rmtree(path, ignore_errors=True)
        self._refused = version, clock.uptime_s() + (RETRY_S if isinstance(error, OSError) else math.inf)
        self._report(f"refused model {version or path}: {error}")

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
