"""Bringing a model of an earlier format into today's."""

import atexit
import logging
import shutil
import tempfile
from pathlib import Path

from shared.model.bundle import FORMAT, Bundle
from shared.progress import Progress, quiet

log = logging.getLogger(__name__)


def upgraded(bundle: Bundle, progress: Progress = quiet) -> Bundle:
    """The bundle itself if it needs nothing. Otherwise a new revision beside the old, which is kept."""
    record = bundle.manifest.commissioning
    if bundle.manifest.format == FORMAT or not record or bundle.manifest.only:
        return bundle
    from fusion_center.training.format1 import retrained  # SciPy and scikit-learn are slow to load

    log.info("migrating the model in %s to format %d", bundle.path, FORMAT)
    trained = retrained(bundle, record.windows, progress)
    noted = record.model_copy(update={"frame": trained.commissioning().frame})
    contents = bundle.site, bundle.manifest.kind, trained.files, noted
    try:
        return Bundle.write(bundle.path, *contents)
    except OSError:  # a model that may only be read is migrated for each use
        copy = Path(tempfile.mkdtemp(prefix="lamella-"))
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        return Bundle.write(copy, *contents)
