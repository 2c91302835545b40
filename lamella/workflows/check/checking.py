"""The checks in their order: the files, the frame, the sampling, the sensors."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lamella.workflows.check.layouts import propose, sights_of
from lamella.workflows.check.report import SensorLayout, SiteCheck
from lamella.workflows.check.soundness import check_noise, check_sampling, frequencies_hz, solve
from shared.arrays import Floats
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.site_files import read_draft


def check_site(
    path: Path | str,
    accelerometers: int | None = None,
    gateways: int | None = None,
    quick: bool = False,
    progress: Progress = quiet,
) -> SiteCheck:
    """Check the site at `path` (a site.toml or its folder), and work out what its sensors can see.

    Mistakes are returned, not raised. `quick` leaves out what the sensors can see. With a number of
    `accelerometers`, and perhaps of `gateways`, a layout is proposed, even if the sensors table is faulty.

        checked = check_site("bridge", quick=True)
        checked.mistakes, checked.frequencies_hz[0]
    """
    draft = read_draft(path)
    site, present, proposed, structure = draft.site, None, None, None
    hz: Floats = np.zeros(0)
    progress("Solving the frame", 0)
    if site.members and (structure := solve(draft)):
        hz = frequencies_hz(structure)
        sensors = draft.sheets["sensors"]
        if draft.settings_sound and check_sampling(draft, hz):
            if sensors.sound:
                check_noise(draft, structure)
            faulty = {mistake.file for mistake in draft.mistakes.of("mistake")}
            with threadpool_limits(1):  # the matrices are many and small
                if accelerometers is not None and faulty <= {sensors.path}:
                    better = propose(structure, accelerometers, gateways, progress)
                    proposed = SensorLayout(better, [] if quick else sights_of(better, progress))
                if not faulty and not quick:
                    present = SensorLayout(site, sights_of(site, progress))
    mistakes = draft.mistakes.of("mistake")
    if accelerometers is not None and not mistakes and not site.members:
        raise InputError("positions can be proposed only on a frame model: add joints, members and supports")
    return SiteCheck(
        draft.path, site, mistakes, draft.mistakes.of("warning"), hz.tolist(), present, proposed, structure
    )
