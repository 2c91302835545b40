"""Joints, what holds them, and where members are joined on their way."""

import math
from collections import defaultdict
from itertools import chain

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shared.arrays import Floats
from shared.errors import InputError
from shared.importing.description import SAME_PLACE_M, Description, Named
from shared.importing.meeting import join_crossings, passed_joints
from shared.importing.sap.tables import Export, Fields

FREEDOMS = ("U1", "U2", "U3", "R1", "R2", "R3")


class Joints:
    def __init__(self, export: Export, model: Description) -> None:
        self._export, self._model = export, model
        systems = export.by("COORDINATE SYSTEMS", "Name")
        points_m: Named[Floats] = Named("joint")
        for row in export.rows("JOINT COORDINATES"):
            points_m.add(row["Joint"], export.m * _point(row, systems))
        if not points_m:
            raise InputError('it has no table "Joint Coordinates": export the whole model definition')
        model.counts = len(points_m), sum(1 for _ in export.rows("CONNECTIVITY - FRAME"))
        stated = (row.number("MergeTol", 0) for row in export.rows("PREFERENCES - DIMENSIONAL"))
        self._near_m = export.m * next(stated, 0) or SAME_PLACE_M
        self._names = self._merged(points_m)
        model.joints.update({name: points_m[name] for name in self._names.values()})
        turns = export.by("JOINT LOCAL AXES ASSIGNMENTS 1 - TYPICAL", "Joint")
        self._turns = {self._names[name]: row for name, row in turns.items()}

    def name(self, row: Fields, key: str = "Joint") -> str:
        return self._names[row[key]]

    def axes(self, row: Fields, values: Floats) -> Floats:
        """The directions, in rows, in which a joint's row gives `values`, three by three."""
        joint, system = self.name(row), row.word("CoordSys", "local")
        turn = self._turns.get(joint) if "local" in system else None
        if np.ptp(np.nan_to_num(values).reshape(-1, 3), axis=1).any():
            if (turn and turn.yes("AdvanceAxes")) or not ("local" in system or system == "global"):
                remedy = "give the joint's axes by three angles"
                self._model.omissions.refuse("joints with advanced local axes", joint, remedy)
            elif turn:
                return _turned(turn.numbers("AngleA AngleB AngleC")).T
        return np.eye(3)

    def read_supports(self) -> None:
        export = self._export
        for row in export.rows("JOINT RESTRAINT ASSIGNMENTS"):
            self._support(row, np.array([math.inf if row.yes(key) else 0 for key in FREEDOMS]))
        for row in export.rows("JOINT SPRING ASSIGNMENTS 1 - UNCOUPLED"):
            self._support(row, spring_units(export) * row.numbers(" ".join(FREEDOMS)))

    def read_constraints(self) -> None:
        export, model = self._export, self._model
        groups = defaultdict(list)
        for row in export.rows("JOINT CONSTRAINT ASSIGNMENTS"):
            groups[row["Constraint"]].append(self.name(row))
        defined: Named[tuple[str, Fields]] = Named("constraint")
        for table in export.names("CONSTRAINT DEFINITIONS - "):
            if "FLAGS" not in table:
                kind = table.rpartition(" - ")[2].lower()
                defined.update({name: (kind, row) for name, row in export.by(table, "Name").items()})
        for name, joints in groups.items():
            kind, row = defined[name]
            size_m = np.ptp([model.joints[joint] for joint in joints], axis=0)
            tied = {key for key in ("UX", "UY", "UZ", "RX", "RY", "RZ") if row.yes(key, "yes")}
            if kind == "diaphragm" and (row.word("Axis", "z") == "z" or size_m[2] < self._near_m):
                for joint in joints:
                    level = f" at {model.joints[joint][2]:.2f} m" if row.yes("MultiLevel") else ""
                    model.floors[name + level].append(joint)
            elif len(tied) == 6 and (kind == "body" or (kind == "equal" and size_m.max() < self._near_m)):
                model.bodies[name] = joints
            elif kind == "body" and tied == {"UX", "UY", "RZ"}:
                model.floors[name] = joints
            else:
                remedy = "replace them with diaphragms about Z, bodies in all six freedoms, or end releases"
                model.omissions.refuse(f"{kind} constraints", name, remedy)

    def divide_frames(self) -> None:
        """SAP2000 joins a frame to the joints that lie on it, unless it is told not to."""
        model, meshes = self._model, self._export.by("FRAME AUTO MESH ASSIGNMENTS", "Frame")
        asked = {name: row for name, row in meshes.items() if row.yes("AutoMesh")}
        join_crossings(model, [name for name, row in asked.items() if row.yes("AtFrames")], self._near_m)
        frames = self._export.by("CONNECTIVITY - FRAME", "Frame")
        passing = [n for n in frames if n not in meshes or (n in asked and asked[n].yes("AtJoints"))]
        loaded = (
            self.name(row)
            for table in (*self._export.names("JOINT ADDED MASS"), "JOINT LOADS - FORCE")
            for row in self._export.rows(table)
        )
        for name, joint in passed_joints(model, passing, chain(model.used_joints(), loaded), self._near_m):
            model.bars[name].joints.insert(1, joint)

    def _support(self, row: Fields, ties: Floats) -> None:
        self._model.support(self.name(row), tuple(ties), self.axes(row, ties))

    def _merged(self, points_m: Named[Floats]) -> Named[str]:
        """Joints at one place are one in the analysis, unless their merge numbers differ."""
        merges = self._export.by("JOINT MERGE NUMBER ASSIGNMENTS", "Joint")
        names = list(points_m)
        numbers = [merges[name].number("MergeNumber") if name in merges else 0 for name in names]
        places = np.column_stack([list(points_m.values()), numbers])
        merged: Named[str] = Named("joint")
        for name, near in zip(names, KDTree(places).query_ball_point(places, self._near_m), strict=True):
            merged[name] = merged.get(names[min(near)], name)
            if merged[name] != name:
                self._model.omissions.note("joints at the place of another", name, "merged, as in SAP2000")
        return merged


def spring_units(export: Export) -> Floats:
    return np.repeat([export.n / export.m, export.n * export.m], 3)


def _point(row: Fields, systems: dict[str, Fields]) -> Floats:
    if "GlobalX" in row:
        return np.array([row.number(f"Global{axis}") for axis in "XYZ"])
    x, z = row.number("X" if "X" in row else "XorR"), row.number("Z")
    if row.word("CoordType") == "cylindrical":
        angle = math.radians(row.number("T"))
        point = np.array([x * math.cos(angle), x * math.sin(angle), z])
    else:
        point = np.array([x, row.number("Y"), z])
    if row.word("CoordSys", "global") == "global":
        return point
    defined: Named[Fields] = Named("coordinate system")
    defined.update(systems)
    system = defined[row["CoordSys"]]
    moved: Floats = _turned(system.numbers("AboutZ AboutY AboutX")) @ point + system.numbers("X Y Z")
    return moved


def _turned(angles_deg: list[float]) -> Floats:
    """About z, then about the new y, then about the new x."""
    matrix: Floats = Rotation.from_euler("ZYX", angles_deg, degrees=True).as_matrix()
    return matrix
