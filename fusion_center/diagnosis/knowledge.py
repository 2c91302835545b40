"""What the hub knows of a structure from its bundle."""

from dataclasses import dataclass, field
from functools import lru_cache

from fusion_center.diagnosis.atlas import ATLAS, Atlas, Templates
from fusion_center.diagnosis.detection import DETECTOR, Detector
from fusion_center.diagnosis.indicators import TABLES, Tables
from fusion_center.diagnosis.labels import LABELS, Labels
from fusion_center.diagnosis.readings import READINGS, Readings
from shared.model.bundle import Bundle, from_arrays


@dataclass(frozen=True)
class Knowledge:
    """Small enough to keep for thousands of structures. Two are equal if their bundles' versions are."""

    version: str
    bundle: Bundle = field(compare=False)
    readings: Readings | None = field(compare=False)  # None until the bundle is commissioned
    detector: Detector | None = field(compare=False)  # from a frame model
    labels: Labels | None = field(compare=False)  # from labelled recordings

    @classmethod
    def of(cls, bundle: Bundle) -> "Knowledge":
        parts = ((Readings, READINGS), (Detector, DETECTOR), (Labels, LABELS))
        held = bundle.manifest.files if bundle.commissioned else ()
        return cls(
            bundle.version,
            bundle,
            *(from_arrays(kind, bundle.arrays(name)) if name in held else None for kind, name in parts),
        )

    @property
    def scores(self) -> int:
        """How many a gateway that sees everything sends."""
        return (
            len(self.detector.members) if self.detector else 2 * len(self.labels.names) if self.labels else 0
        )


@lru_cache(maxsize=16)
def particulars(knowledge: Knowledge) -> tuple[Templates, Tables]:
    """These are large, and needed only for the few structures that have changed."""
    bundle = knowledge.bundle
    return Templates(from_arrays(Atlas, bundle.arrays(ATLAS))), Tables(
        bundle.arrays(TABLES), bundle.site.grading
    )
