"""Linear "tighten" SVMs, and their export to ONNX."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper
from sklearn import config_context
from sklearn.svm import SVC

from shared.arrays import Flags, Floats, Integers
from shared.model.runtime import OnnxModel


@dataclass(frozen=True)
class Svm:
    weights: Floats
    intercept: float
    probes: Floats  # some training rows, and scikit-learn's own scores for them
    scores: Floats


def tightness(features: Floats, classes: Integers | Flags) -> Floats:
    """Each sample's weight: near 1 in the heart of its class, falling fast outside its usual radius.

    The centre and the radius are medians, so a mislabelled sample neither moves them nor counts.
    """
    weights = np.empty(len(features))
    for each in np.unique(classes):
        rows = features[classes == each]
        distances = np.linalg.norm(rows - np.median(rows, axis=0), axis=1)
        weights[classes == each] = 1 / (1 + (distances / (2 * np.median(distances) + 1e-12)) ** 6)
    return weights


def fit(features: Floats, inside: Flags, weights: Floats, penalty: float) -> Svm:
    """Separates the rows `inside` from the rest. `penalty` is C for a class of unit weight, one unit away."""
    gap = np.linalg.norm(np.median(features[inside], axis=0) - np.median(features[~inside], axis=0)) + 1e-3
    shares = weights / np.where(inside, weights[inside].sum(), weights[~inside].sum())
    scaled = features.astype(float) / gap
    probes, kernel = [inside.argmax(), inside.argmin()], scaled @ scaled.T
    with config_context(
        assume_finite=True, skip_parameter_validation=True
    ):  # checks cost more than small fits
        machine = SVC(kernel="precomputed", C=penalty).fit(kernel, inside, sample_weight=shares)
        scores = machine.decision_function(kernel[probes])
    return Svm(
        weights=machine.dual_coef_[0] @ scaled[machine.support_] / gap,
        intercept=float(machine.intercept_[0]),
        probes=features[probes].astype(np.float32),
        scores=scores,
    )


def export(svms: list[Svm], classes: list[str]) -> bytes:
    """One ONNX model with a score for each SVM, checked against scikit-learn's."""
    model = linear_model(
        np.array([svm.weights for svm in svms]), np.array([svm.intercept for svm in svms]), classes
    )
    run = OnnxModel(model)
    for column, svm in enumerate(svms):
        if not np.allclose(run(svm.probes)[:, column], svm.scores, rtol=1e-3, atol=1e-3):
            raise RuntimeError(f"onnxruntime and scikit-learn disagree on the SVM for {classes[column]}")
    return model


def linear_model(weights: Floats, intercepts: Floats, classes: list[str]) -> bytes:
    """Standard operators run many times faster than ONNX's own SVM operator."""
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["features", "weights", "intercepts"], ["scores"], transB=1)],
        "svm",
        [helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, [None, weights.shape[1]])],
        [helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [None, len(weights)])],
        [
            numpy_helper.from_array(weights.astype(np.float32), "weights"),
            numpy_helper.from_array(intercepts.astype(np.float32), "intercepts"),
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"classes": "\n".join(classes)})
    serialised: bytes = model.SerializeToString()
    return serialised
