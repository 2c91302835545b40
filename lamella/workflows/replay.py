"""Recordings as one gateway's source, read as `lamella analyze` reads them."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from edge_node.sources.replay import Replay, ReplaySettings
from edge_node.sources.source import WAIT_S
from lamella.workflows.channels import site_names
from shared.errors import InputError
from shared.recordings import open_recording
from shared.signals.blocks import Block
from shared.site import Site


class SiteReplay(Replay):
    """Refuses an unfit file now, and not hours into the replay."""

    def __init__(self, settings: ReplaySettings, site: Site, gateway: str) -> None:
        wanted = site.channels(gateway)
        defaults = {"default_rate_hz": site.sampling.file_rate_hz, "default_channels": wanted}
        settings = ReplaySettings.model_validate(defaults | settings.model_dump(exclude_defaults=True))
        super().__init__(settings)
        self._names: dict[tuple[str, ...], tuple[str, ...]] = {}
        for path in dict.fromkeys(settings.files):
            recording = open_recording(path, settings.rate_hz, settings.default_rate_hz)
            if not recording.named and len(recording.names) == len(settings.default_channels):
                continue
            with suppress(*([InputError] if recording.named else [])):  # another gateway's, perhaps
                self._names[recording.names] = site_names(site, recording)
            if wanted and set(wanted).isdisjoint(self._names.get(recording.names, ())):
                raise InputError(
                    f"{path} has the channels {', '.join(recording.names):.200}, and gateway {gateway} needs"
                    f" {', '.join(wanted):.200}: give that gateway's recording, or rename the columns"
                )

    def identity(self) -> str:
        """What is played, in words that change when it does."""
        settings, digests = self._settings, {}
        for path in set(settings.files):
            with path.open("rb") as file:
                digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        folder = settings.folder and settings.folder.resolve()
        return ascii((settings.rate_hz, folder, [digests[path] for path in settings.files]))

    def read(self, wait_s: float = WAIT_S) -> list[Block]:
        return [replace(b, channels=self._names.get(b.channels, b.channels)) for b in super().read(wait_s)]
