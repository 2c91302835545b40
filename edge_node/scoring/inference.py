"""A gateway's SVMs: one for each region that it can see."""

import numpy as np

from shared.arrays import Floats
from shared.model.bundle import Bundle
from shared.model.runtime import OnnxModel


class Svms:
    def __init__(self, bundle: Bundle, gateway: str) -> None:
        names = [name for name in bundle.manifest.files if name.startswith(f"gateways/{gateway}/svm")]
        self._models = [OnnxModel(bundle.file(name)) for name in sorted(names)]

    def scores(self, features: Floats) -> Floats:
        """Every SVM's scores, in the order of their files' names."""
        return np.concatenate([np.empty(0), *(model(features[None])[0] for model in self._models)])
