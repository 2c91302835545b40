"""The same frame in OpenSees: an independent solver to check the simulator against."""

import numpy as np
import openseespy.opensees as ops
from scipy import fft

from shared.frame.response import anti_alias, response

AXES = ("x", "y", "z", "rx", "ry", "rz")


def build(site, losses=None):
    """Build the model from the site alone, and return each joint's node number."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 6)
    nodes = {joint.name: number for number, joint in enumerate(site.joints, 1)}
    points = {joint.name: np.array([joint.x_m, joint.y_m, joint.z_m]) for joint in site.joints}
    kg = dict.fromkeys(nodes, 0.0)
    for name, number in nodes.items():
        ops.node(number, *points[name])
    rigid = {end for member in site.members if not member.pinned for end in (member.start, member.end)}
    fixed = {support.joint: support.fixed for support in site.supports}
    for name, number in nodes.items():
        held = (*fixed.get(name, ()), *(() if name in rigid else AXES[3:]))
        ops.fix(number, *(int(axis in held) for axis in AXES))
    for mass in site.masses:
        kg[mass.joint] += mass.kg
    sections = {section.name: section for section in site.sections}
    for number, member in enumerate(site.members, 1):
        s, span = sections[member.section], points[member.end] - points[member.start]
        e_pa = s.e_pa * (1 - (losses or {}).get(member.name, 0))
        ends = nodes[member.start], nodes[member.end]
        for end in (member.start, member.end):
            kg[end] += s.density_kg_m3 * s.area_m2 * np.linalg.norm(span) / 2
        if member.pinned:
            ops.uniaxialMaterial("Elastic", number, e_pa)
            ops.element("Truss", number, *ends, s.area_m2, number)
        else:
            ops.geomTransf(
                "Linear",
                number,
                *((0, 0, 1) if np.hypot(*span[:2]) > 1e-9 else (0, 1, 0) if member.roll_deg else (1, 0, 0)),
            )
            g_pa = e_pa / (2 + 2 * s.poisson)
            properties = s.area_m2, e_pa, g_pa, s.j_m4, s.iy_m4, s.iz_m4
            ops.element("elasticBeamColumn", number, *ends, *properties, number)
    for name, number in nodes.items():
        ops.mass(number, *[kg[name]] * 3, 0, 0, 0)
    ops.constraints("Plain")
    ops.numberer("RCM")
    return nodes


def frequencies_hz(site, count, losses=None):
    build(site, losses)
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
