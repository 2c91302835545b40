"""The same frame in OpenSees: an independent solver to check the simulator against."""

import itertools
from collections import defaultdict

import numpy as np
import openseespy.opensees as ops
from scipy import fft
from scipy.spatial.transform import Rotation

from shared.frame.response import anti_alias, response

AXES = ("x", "y", "z", "rx", "ry", "rz")
OUT_OF_PLANE = {None: (), "xz": ("y", "rx", "rz"), "grid": ("x", "y", "rz")}
RIGID = 1e14


def build(site, losses=None):
    """Build the model, but for its panels, from the site alone. Returns each joint's node number."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 6)
    model = PeerModel(site, losses or {})
    for member in site.members:
        model.add_member(member)
    model.add_supports()
    for tie in site.ties:
        first, *others = (model.nodes[joint] for joint in tie.joints)
        if tie.kind == "floor":
            ops.rigidDiaphragm(3, first, *others)
        for other in others if tie.kind == "body" else ():
            ops.rigidLink("beam", first, other)
    for mass in site.masses:
        model.kg[model.nodes[mass.joint]] += [*np.add(mass.kg, mass.directed_kg), *mass.inertia_kg_m2]
    for number, kg in model.kg.items():
        ops.mass(number, *kg)
    ops.constraints("Transformation" if site.ties else "Plain")
    ops.numberer("RCM")
    return model.nodes


class PeerModel:
    """Ends that give are zero-length springs, and rigid arms are very stiff beams."""

    def __init__(self, site, losses):
        self.site, self.losses, self.tags = site, losses, itertools.count(1)
        self.kg = defaultdict(lambda: np.zeros(6))
        self.nodes = {joint.name: self.node(joint.point_m) for joint in site.joints}

    def node(self, point_m):
        ops.node(tag := next(self.tags), *point_m)
        return tag

    def springs(self, first, second, stiffnesses, *orientation):
        materials = [next(self.tags) for _ in stiffnesses]
        for tag, stiffness in zip(materials, stiffnesses.values(), strict=True):
            ops.uniaxialMaterial("Elastic", tag, stiffness)
        directions = [AXES.index(freedom) + 1 for freedom in stiffnesses]
        ops.element(
            "zeroLength",
            next(self.tags),
            first,
            second,
            "-mat",
            *materials,
            "-dir",
            *directions,
            *orientation,
        )

    def add_supports(self):
        site = self.site
        rigid = {end for member in site.members if not member.pinned for end in (member.start, member.end)}
        supports = {support.joint: support for support in site.supports}
        for name, number in self.nodes.items():
            held = {*(supports[name].held if name in supports else ()), *(() if name in rigid else AXES[3:])}
            ops.fix(number, *(int(axis in held or axis in OUT_OF_PLANE[site.plane]) for axis in AXES))
            if name in supports and supports[name].springs.elastic:
                ops.fix(ground := self.node(site.points_m[name]), *[1] * 6)
                left = 1 - self.losses.get(name, 0)
                self.springs(ground, number, {f: left * k for f, k in supports[name].springs.given.items()})

    def add_member(self, member):
        s = next(section for section in self.site.sections if section.name == member.section)
        joints = self.nodes[member.start], self.nodes[member.end]
        tips = np.add([ops.nodeCoord(joint) for joint in joints], member.offsets_m)
        length_m = np.linalg.norm(tips[1] - tips[0])
        x, left = (tips[1] - tips[0]) / length_m, 1 - self.losses.get(member.name, 0)
        faces = tips + np.outer([member.rigid_m[0], -member.rigid_m[1]], x)
        points = np.linspace(*faces, (member.segments or 1) + 1)
        inner = [self.node(point) for point in points[1:-1]]
        steps_m = np.linalg.norm(np.diff([tips[0], *points[1:-1], tips[1]], axis=0), axis=1)
        for pair, step_m in zip(itertools.pairwise([joints[0], *inner, joints[1]]), steps_m, strict=True):
            for node in pair:
                self.kg[node][:3] += (s.density_kg_m3 * s.area_m2 + member.added_kg_m) * step_m / 2
        if member.pinned:
            ops.uniaxialMaterial("Elastic", tag := next(self.tags), left * s.e_pa)
            ops.element("Truss", tag, *joints, s.area_m2, tag)
            return
        up = np.array([0, 0, 1.0] if np.hypot(*x[:2]) > 1e-3 else [1.0, 0, 0])
        z = Rotation.from_rotvec(member.roll_deg * x, degrees=True).apply(up - (up @ x) * x)
        ends = zip(joints, faces, member.connections.items(), strict=True)
        first, last = (self.end(joint, face, *connection, x, z) for joint, face, connection in ends)
        ops.geomTransf("Linear", turn := next(self.tags), *z)
        e_pa, g_pa = left * s.e_pa, left * s.shear_modulus_pa
        for pair in itertools.pairwise([first, *inner, last]):
            bending = s.j_m4, s.iy_m4, s.iz_m4
            if s.shear_y_m2:
                sizes = s.area_m2, *bending, s.shear_y_m2, s.shear_z_m2
                ops.element("ElasticTimoshenkoBeam", next(self.tags), *pair, e_pa, g_pa, *sizes, turn)
            else:
                ops.element(
                    "elasticBeamColumn", next(self.tags), *pair, s.area_m2, e_pa, g_pa, *bending, turn
                )

    def end(self, node, face_m, name, springs, x, z):
        """The node at which the member itself begins."""
        if np.any(arm_m := face_m - ops.nodeCoord(node)):
            ops.geomTransf("Linear", tag := next(self.tags), *np.cross(arm_m, [0.3, 0.5, 0.7]))
            joint, node, cube = node, self.node(face_m), np.linalg.norm(arm_m) ** 3
            ops.element("elasticBeamColumn", tag, joint, node, 0.1, RIGID, RIGID, *[cube**0.5] * 3, tag)
        if springs.given:
            face, node, left = node, self.node(face_m), 1 - self.losses.get(name, 0)
            stiffnesses = dict.fromkeys(AXES, RIGID) | {f: left * k for f, k in springs.given.items()}
            self.springs(face, node, stiffnesses, "-orient", *x, *np.cross(z, x))
        return node


def frequencies_hz(site, count, losses=None):
    nodes = build(site, losses)
    return np.sqrt(ops.eigen("-fullGenLapack" if len(nodes) < 40 else "-genBandArpack", count)) / (2 * np.pi)


def panelled_hz(site, count):
    """For pinned members and panels in the plane xz, with all their mass at the joints.

    OpenSees's plain membranes exist only in two dimensions.
    """
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 2)
    nodes, tags = {joint.name: number for number, joint in enumerate(site.joints, 1)}, itertools.count(1)
    for joint in site.joints:
        ops.node(nodes[joint.name], joint.x_m, joint.z_m)
    for support in site.supports:
        ops.fix(nodes[support.joint], 1, 1)
    for mass in site.masses:
        ops.mass(nodes[mass.joint], mass.kg, mass.kg)
    (section,) = site.sections
    for member in site.members:
        ops.uniaxialMaterial("Elastic", tag := next(tags), section.e_pa)
        ops.element("Truss", tag, nodes[member.start], nodes[member.end], section.area_m2, tag)
    for panel in site.panels:
        moduli = *[panel.stretch_n_m or 1.0] * 3, 0, 0, 0, *[panel.shear_n_m] * 3
        ops.nDMaterial("ElasticOrthotropic", tag := next(tags), *moduli)
        corners = [nodes[joint] for joint in panel.joints]
        ops.element("tri31" if len(corners) == 3 else "enhancedQuad", tag, *corners, 1.0, "PlaneStress", tag)
    return np.sqrt(ops.eigen("-fullGenLapack", count)) / (2 * np.pi)


def sag_m(site, losses=None):
    nodes = build(site, losses)
    ops.timeSeries("Constant", 1)
    ops.pattern("Plain", 1, 1)
    for number in nodes.values():
        ops.load(number, 0, 0, -9.80665 * ops.nodeMass(number, 3), 0, 0, 0)
    ops.system("BandSPD")
    ops.integrator("LoadControl", 1)
    ops.algorithm("Linear")
    ops.analysis("Static")
    ops.analyze(1)
    return np.array([ops.nodeDisp(number)[:3] for number in nodes.values()])


def shaken(site, ground_m_s2, rate_hz, modes, losses=None):
    """Absolute accelerations (channels, samples) under support shaking (3, samples), by Newmark's method."""
    nodes = build(site, losses)
    # The dense solver can give nearly all modes, but its shapes of a repeated frequency are not orthogonal.
    ops.eigen("-fullGenLapack" if modes > len(nodes) else "-genBandArpack", modes)
    ops.modalDamping(site.ambient.damping)
    for axis, series in enumerate(ground_m_s2, 1):
        ops.timeSeries("Path", axis, "-dt", 1 / rate_hz, "-values", *series)
        ops.pattern("UniformExcitation", axis, axis, "-accel", axis)
    ops.system("FullGeneral")  # modal damping couples every freedom
    ops.integrator("Newmark", 0.5, 0.25)
    ops.algorithm("Linear", "-factorOnce")
    ops.analysis("Transient")
    sensors = [sensor for gateway in site.gateways for sensor in site.accelerometers(gateway.name)]
    channels = [(nodes[sensor.joint], AXES.index(axis)) for sensor in sensors for axis in sensor.axes]
    relative = np.zeros((len(channels), ground_m_s2.shape[1]))
    for step in range(1, relative.shape[1]):
        ops.analyze(1, 1 / rate_hz)
        relative[:, step] = [ops.nodeAccel(node, axis + 1) for node, axis in channels]
    return relative + ground_m_s2[[axis for _, axis in channels]]


def shaking(site, duration_s, rate_hz, seed=0):
    """Support shaking (3, samples): white up to the site's Nyquist frequency, and fading in from rest."""
    samples = round(duration_s * rate_hz)
    hz = np.fft.rfftfreq(samples, 1 / rate_hz)
    white = np.random.default_rng(seed).standard_normal((3, samples))
    ground = np.fft.irfft(np.fft.rfft(white) * anti_alias(hz, site.sampling.rate_hz), samples)
    return (
        ground
        / ground.std()
        * site.ambient.shaking_m_s2
        * np.linspace(0, duration_s, samples).clip(max=1) ** 2
    )


def shaken_by_lamella(structure, ground_m_s2, rate_hz):
    """The simulator's answer to the same question as `shaken`."""
    site, samples = structure.frame.site, ground_m_s2.shape[1]
    padded = fft.next_fast_len(samples + round(20 * rate_hz), True)
    hz = fft.rfftfreq(padded, 1 / rate_hz)
    band = hz <= site.sampling.rate_hz / 2  # the shaking has nothing above it
    spectra = fft.rfft(ground_m_s2 / site.ambient.shaking_m_s2, padded)[:, band]
    answer = response(structure, hz[band][-1]).answer(spectra, hz[band], site.ambient.damping)
    return fft.irfft(answer, padded)[:, :samples]
