"""A dome with sprung parts, and verdicts on it that use every key."""

from shared.model.bundle import Bundle
from shared.model.record import Commissioning
from shared.protocol.verdict import AddedLoad, Assessment, Candidate, Coverage, Finding
from shared.site import Springs
from simulator.dome import dome

SITE = dome("field")
_SPRUNG = SITE.members_by_name["32"].model_copy(update={"at_start": Springs(ry=1e6)})
CONNECTION, BEARING = f"32@{_SPRUNG.start}", SITE.bearing_name(SITE.supports[0].joint)
NOTE = "learned despite damage: member 91 was cracked"

CHECKED = Assessment(
    time_s=0,
    state="intact",
    unknown=("25", "26", "27"),
    coverage=Coverage(members_checked=173, members=176, loss=0.3, seconds=21600),
)
SNOW = Assessment(
    time_s=0,
    state="changed",
    added_load=AddedLoad(tonnes=12.3, kg_m2=40, side="east"),
    candidates=[Candidate(member=str(number), loss=0, confidence=0.1) for number in range(1, 6)],
)
UNPLACED = Assessment(
    time_s=0,
    state="changed",
    candidates=[
        Candidate(member=name, loss=0.3, confidence=0.2) for name in ("104", "105", "106", CONNECTION)
    ],
    near=[SITE.sensors[0].name],
)


def found(*findings, onset_s=None):
    """Each is a name, a grade and a loss."""
    more = {"confidence": 0.97, "onset_s": onset_s, "intermittent": True}
    return Assessment(
        time_s=0,
        state="damaged",
        findings=[
            Finding(
                member=name,
                grade=grade,
                loss=loss,
                loss_interval=(loss - 0.05, loss + 0.05),
                methods={"fuzzy": grade, "matter_element": grade, "fnn": "minor"},
                **more,
            )
            for name, grade, loss in findings
        ],
    )


def sprung_bundle(path, commissioned=False):
    """It has no models, so a page can explain a member only if it is not commissioned."""
    members = [_SPRUNG if member.name == "32" else member for member in SITE.members]
    supports = [SITE.supports[0].model_copy(update={"springs": Springs(x=1e8)}), *SITE.supports[1:]]
    site = type(SITE)(
        **{key: getattr(SITE, key) for key in type(SITE).model_fields}
        | {"members": members, "supports": supports}
    )
    learned = Commissioning(windows=422, temperatures_c=(-3, 18), notes=(NOTE,)) if commissioned else None
    return Bundle.write(path, site, "frame", {}, learned)
