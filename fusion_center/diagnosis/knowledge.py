"""What the hub knows of a structure from its bundle."""

from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakValueDictionary

from fusion_center.diagnosis.atlas import ATLAS, Atlas, Templates
from fusion_center.diagnosis.grades import TABLES, GradeTables
from fusion_center.diagnosis.labels import LABELS, Labels
from fusion_center.diagnosis.residuals import RESIDUALS, Residuals
from fusion_center.diagnosis.seasons import Seasons
from shared.model.bundle import SEASONS, Bundle, from_arrays

_residuals: WeakValueDictionary[str, Residuals] = WeakValueDictionary()  # by version, so that copies share
_seasons: WeakValueDictionary[str, Seasons] = WeakValueDictionary()  # by checksum


@dataclass(frozen=True)
class Knowledge:
    """Small enough to keep for thousands of structures. Two are equal if their bundles' versions are."""

    version: str
    bundle: Bundle = field(compare=False)
    residuals: Residuals | None = field(compare=False)  # None until the bundle is commissioned
    labels: Labels | None = field(compare=False)  # from labelled recordings
    seasons: Seasons | None = field(default=None, compare=False)  # None with no thermometer, until it grows

    @classmethod
    def of(cls, bundle: Bundle) -> "Knowledge":
        if not bundle.judges:
            return cls(bundle.version, bundle, None, None)
        residuals = _residuals.get(bundle.version) or from_arrays(Residuals, bundle.arrays(RESIDUALS))
        _residuals[bundle.version] = residuals
        labels = from_arrays(Labels, bundle.arrays(LABELS)) if LABELS in bundle.manifest.files else None
        seasons = None
        if key := bundle.manifest.files.get(SEASONS):
            seasons = _seasons[key] = _seasons.get(key) or from_arrays(Seasons, bundle.arrays(SEASONS))
        return cls(bundle.version, bundle, residuals, labels, seasons)


@lru_cache(maxsize=16)
def particulars(knowledge: Knowledge) -> tuple[Templates, GradeTables]:
    """These are large, and needed only for the few structures that have changed."""
    bundle = knowledge.bundle
    tables = GradeTables(bundle.arrays(TABLES), bundle.site.grading)
    return Templates(from_arrays(Atlas, bundle.arrays(ATLAS))), tables
