"""Training on a frame model: an SVM for every member at every gateway, and the hub's key to them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fusion_center.diagnosis.atlas import ATLAS
from fusion_center.diagnosis.detection import DETECTOR
from fusion_center.diagnosis.indicators import TABLES
from fusion_center.training import svm
from fusion_center.training.baseline import Learned
from fusion_center.training.calibration import ScoreResponse, calibrate, project
from fusion_center.training.signatures import SIZES, Signatures
from fusion_center.training.tables import grade_tables
from shared.arrays import Floats
from shared.frame.outcome import FrameModel
from shared.model.bundle import npz
from shared.progress import Progress, quiet
from shared.site import Member, Site

PENALTY = 0.5  # soft, so that every size of loss has its say in the SVM's direction
WORKERS = 2


@dataclass(frozen=True)
class _Trained:
    svms: list[svm.Svm]  # by gateway
    signatures: list[Floats]  # by gateway: (sizes, features), averaged over the levels of shaking
    gauges: list[dict[str, float]]  # by size


def train_on_frame(
    site: Site, model: FrameModel, learned: Sequence[Learned], progress: Progress = quiet
) -> dict[str, bytes]:
    """The bundle's files. `learned` holds each gateway's baseline, in the site's order."""
    members = sorted(site.members, key=lambda member: member.region)
    signatures = Signatures(model, [each.baseline.pattern for each in learned])

    def train(member: Member) -> _Trained:
        outcomes = model.weakened(member.name, SIZES)
        seen = signatures.of(outcomes)
        means = [each.whole.mean(axis=1).astype(np.float16) for each in seen]
        return _Trained([_separate(each.usable) for each in seen], means, [each.gauges for each in outcomes])

    def rival(index: int) -> list[Floats]:
        return [
            each.whole.mean(axis=1).astype(np.float16) for each in signatures.of(model.rival(index, SIZES))
        ]

    trained, rivals = [], []
    with threadpool_limits(1), ThreadPoolExecutor(WORKERS) as pool:
        for result in pool.map(train, members):
            trained.append(result)
            progress("Weakening each member", len(trained) / len(members))
        for shown in pool.map(rival, range(len(model.rivals))):
            rivals.append(shown)
            progress("Trying snow and soft supports", len(rivals) / len(model.rivals))

    files: dict[str, bytes] = {}
    responses: list[ScoreResponse] = []
    for index, gateway in enumerate(site.gateways):
        sees = np.array([not gateway.sees or member.region in gateway.sees for member in members])
        svms = [each.svms[index] for each in trained]
        for number, region in enumerate(site.regions, 1):
            if rows := [row for row, member in enumerate(members) if sees[row] and member.region == region]:
                exported = svm.export([svms[row] for row in rows], [members[row].name for row in rows])
                files[f"gateways/{gateway.name}/svm-{number:04d}.onnx"] = exported
        shown = [each.signatures[index] for each in trained] + [each[index] for each in rivals]
        responses.append(project(svms, sees, shown, learned[index]))
        progress("Calibrating", (index + 1) / len(site.gateways))

    detector, atlas = calibrate(site, members, model.rivals, responses)
    tables = grade_tables(site, model, members, [each.gauges for each in trained], learned)
    return files | {DETECTOR: npz(vars(detector)), ATLAS: npz(vars(atlas)), TABLES: npz(tables)}


def _separate(signatures: Floats) -> svm.Svm:
    """One member's damage, at every size and level of shaking, against the healthy structure."""
    rows = np.vstack([signatures.reshape(-1, signatures.shape[-1]), np.zeros(signatures.shape[-1])])
    damaged = np.arange(len(rows)) < len(rows) - 1
    # Small losses are the hard ones to see; without this the grossest would set the direction.
    rows[damaged] /= np.linalg.norm(rows[damaged], axis=1, keepdims=True).clip(1e-3)
    emphasis = np.append(np.repeat(1.05 - np.array(SIZES), signatures.shape[1]), 1)
    return svm.fit(rows, damaged, emphasis * svm.tightness(rows, damaged), PENALTY)
