"""The one way into onnxruntime: no telemetry, and no threads that spin while idle."""

import os
from pathlib import Path

import numpy as np

from shared.arrays import Floats


class OnnxModel:
    """Takes (rows, features), and gives (rows, scores)."""

    def __init__(self, model: Path | bytes) -> None:
        """onnxruntime keeps a copy of bytes, but none of a file."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        # A linear model is one operator, with nothing to fuse.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")  # a second copy of the weights
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, features: Floats) -> Floats:
        scores: Floats = self._session.run(None, {"features": features.astype(np.float32, copy=False)})[0]
        return scores
