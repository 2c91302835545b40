"""A monitored structure: its frame, its sensors and gateways, and how it is sampled and graded."""

import math
from functools import cached_property
from typing import Annotated, Literal, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    model_validator,
)

# Structures and gateways appear in topics, file names and certificates.
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,30}$")]
Name = Annotated[str, Field(min_length=1, max_length=190)]
Axis = Literal["x", "y", "z"]  # z points up
Freedom = Literal["x", "y", "z", "rx", "ry", "rz"]
Indicator = Literal["deflection", "strain", "svm", "curvature"]
GradingMethod = Literal["median", "fuzzy", "matter_element", "fnn"]
Plane = Literal["xz", "yz", "xy", "grid"]  # a grid is level, and moves only out of its plane
Point = tuple[float, float, float]
Amounts = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]  # along, or about, x, y and z

FREEDOMS: tuple[Freedom, ...] = get_args(Freedom)
PLUMB = 1e-3  # a member is vertical if the sine of its lean is less, as in SAP2000 and ETABS
MOST_SEGMENTS = 16


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Joint(Part):
    name: Name
    x_m: float
    y_m: float
    z_m: float

    @property
    def point_m(self) -> Point:
        return self.x_m, self.y_m, self.z_m


class Section(Part):
    name: Name
    area_m2: PositiveFloat
    iy_m4: NonNegativeFloat  # bending in the plane of the section's depth, which is the member's z
    iz_m4: NonNegativeFloat  # bending sideways
    j_m4: NonNegativeFloat
    shear_y_m2: PositiveFloat | None = None  # shear areas; without one, shear does not deform that way
    shear_z_m2: PositiveFloat | None = None
    e_pa: PositiveFloat = 206e9
    poisson: float = 0.3
    g_pa: PositiveFloat | None = None  # the shear modulus where it does not follow from those, as in timber
    density_kg_m3: NonNegativeFloat = 7850.0
    expansion_per_c: float = 12e-6

    @property
    def shear_modulus_pa(self) -> float:
        return self.g_pa or self.e_pa / (2 + 2 * self.poisson)


class Springs(Part):
    """A stiffness for some freedoms, in N/m or N·m/rad. Zero releases the freedom."""

    x: NonNegativeFloat | None = None
    y: NonNegativeFloat | None = None
    z: NonNegativeFloat | None = None
    rx: NonNegativeFloat | None = None
    ry: NonNegativeFloat | None = None
    rz: NonNegativeFloat | None = None

    @property
    def given(self) -> dict[Freedom, float]:
        return {freedom: value for freedom in FREEDOMS if (value := getattr(self, freedom)) is not None}

    @property
    def elastic(self) -> bool:
        return any(self.given.values())


class Member(Part):
    """Its own x runs from start to end and its z points up, or along the site's x if it is vertical."""

    name: Name
    start: Name
    end: Name
    section: Name
    region: Name
    pinned: bool = False  # hinged at both ends, so that it carries axial force alone
    at_start: Springs = Springs()  # in the member's own axes; a freedom that is not given is rigid
    at_end: Springs = Springs()
    roll_deg: float = 0.0  # turns the section about the member's x, from its y towards its z
    rigid_m: tuple[NonNegativeFloat, NonNegativeFloat] = (0.0, 0.0)  # lengths that do not deform, at each end
    offsets_m: tuple[Point, Point] = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))  # rigid arms, in the site's axes
    added_kg_m: NonNegativeFloat = 0.0  # carried along it, on top of its own mass
    segments: int | None = Field(None, ge=1, le=MOST_SEGMENTS)  # None leaves it to the site's `member_mass`

    @property
    def connections(self) -> dict[str, Springs]:
        """Its start and its end, by name."""
        return {f"{self.name}@{self.start}": self.at_start, f"{self.name}@{self.end}": self.at_end}


class Support(Part):
    joint: Name
    fixed: tuple[Freedom, ...] = ("x", "y", "z")
    springs: Springs = Springs()  # in the site's axes; a spring takes the place of a fixed freedom

    @property
    def held(self) -> tuple[Freedom, ...]:
        return tuple(freedom for freedom in self.fixed if freedom not in self.springs.given)


class Panel(Part):
    """Cladding, a deck or a wall. It resists only in its own plane, and its mass goes to its corners."""

    name: Name
    joints: tuple[Name, ...] = Field(min_length=3)  # its corners, in order around it
    shear_n_m: NonNegativeFloat = 0.0  # shear modulus times thickness
    stretch_n_m: NonNegativeFloat = 0.0  # Young's modulus times thickness; profiled sheet has next to none
    kg_m2: NonNegativeFloat = 0.0
    outside: bool = True  # wind and snow reach it


class Tie(Part):
    """Joints that move as one: in plan alone if they are a rigid floor, in every way if a rigid body."""

    name: Name
    joints: tuple[Name, ...] = Field(min_length=2)
    kind: Literal["floor", "body"] = "floor"


class Mass(Part):
    """Carried at a joint, on top of the members' own mass."""

    joint: Name
    kg: NonNegativeFloat = 0.0
    directed_kg: Amounts = (0.0, 0.0, 0.0)  # more mass, that moves in one direction only
    inertia_kg_m2: Amounts = (0.0, 0.0, 0.0)
    loaded: bool = False  # traffic or wind pushes here, where the site's excitation is "loads"


class Sensor(Part):
    name: Name
    kind: Literal["accelerometer", "strain", "deflection", "temperature"]
    gateway: Slug
    joint: Name | None = None  # where an accelerometer or a deflection gauge sits
    member: Name | None = None  # the member that a strain or deflection gauge speaks for
    axes: tuple[Axis, ...] = ()  # an accelerometer's; none for a lone channel of unknown direction
    along: float | None = Field(None, ge=0, le=1)  # in place of a joint: how far along `member` it sits
    # From the site's axes to the sensor's: a turn about z, then about the new y, then about the new x.
    turn_deg: Point = (0.0, 0.0, 0.0)

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(f"{self.name}.{axis}" for axis in self.axes) or (self.name,)


class Gateway(Part):
    """Sensors on one clock."""

    name: Slug
    region: Name | None = None  # the region that turns unknown without it
    sees: tuple[Name, ...] = ()  # the regions it runs an SVM for; all of them if empty


class Sampling(Part):
    rate_hz: PositiveFloat = 20.0
    window_samples: int = Field(4096, ge=64, le=2**20)
    wavelet: str = "db20"
    level: int = Field(4, ge=1, le=8)
    recorded_hz: PositiveFloat | None = None  # of files that state no rate, where it is not `rate_hz`

    @property
    def file_rate_hz(self) -> float:
        return self.recorded_hz or self.rate_hz

    @property
    def window_s(self) -> float:
        return self.window_samples / self.rate_hz


class Ambient(Part):
    """What moves the structure and what blurs the measurement, as training should expect them."""

    excitation: Literal["supports", "loads"] = "supports"
    shaking_m_s2: PositiveFloat = 2e-3  # RMS of each direction at the supports
    load_n: PositiveFloat = 50.0  # RMS of the vertical force at each loaded joint
    damping: float = Field(0.02, gt=0, lt=0.3)
    noise_ug_rthz: NonNegativeFloat = 25.0
    steady: bool = False  # only the strength of the loading ever changes, as on a shaking table


class Grading(Part):
    losses: tuple[float, float, float] = (0.05, 0.3, 0.6)  # where minor, moderate and severe begin
    weights: dict[Indicator, PositiveFloat] = {
        "deflection": 0.2,
        "strain": 0.25,
        "svm": 0.4,
        "curvature": 0.15,
    }
    method: GradingMethod = "median"  # which fusion of the indicators grades a finding
    # Members' own tables, in place of those derived from the frame: five edges for each indicator.
    tables: dict[Name, dict[Indicator, tuple[float, float, float, float, float]]] = {}


class Alerting(Part):
    remind_hours: PositiveFloat = 4.0  # between notices of damage or load that nobody has acknowledged
    loss_step: float = Field(0.1, gt=0, le=1)  # a loss that grows by this much is news, even within its grade
    added_load_kg_m2: PositiveFloat = 25.0  # an added load alerts from here on
    added_load_tonnes: PositiveFloat | None = None  # or from here, as for a structure with no roof
    event_m_s2: PositiveFloat = 0.5  # an event is strong if its peak acceleration reaches this,
    event_mm_s: PositiveFloat = 40.0  # or its peak velocity this


class Site(Part):
    """A site without joints and members has no frame model, and is judged from its recordings alone."""

    version: Literal[2] = 2
    name: Slug
    plane: Plane | None = None  # the frame moves only in this plane
    # "along" divides each member whose own modes could be recorded; "ends" lumps its mass at its joints.
    member_mass: Literal["along", "ends"] = "ends"
    world: Literal["hall"] | None = None  # the structure that is simulated, where it is not the drawn one
    sampling: Sampling = Sampling()
    ambient: Ambient = Ambient()
    grading: Grading = Grading()
    alerts: Alerting = Alerting()
    joints: tuple[Joint, ...] = ()
    sections: tuple[Section, ...] = ()
    members: tuple[Member, ...] = ()
    supports: tuple[Support, ...] = ()
    masses: tuple[Mass, ...] = ()
    panels: tuple[Panel, ...] = ()
    ties: tuple[Tie, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    gateways: tuple[Gateway, ...] = ()
    watch: tuple[Name, ...] = ()  # the members that may be damaged; all of them if empty

    @model_validator(mode="wrap")
    @classmethod
    def _stored(cls, data: object, read: ModelWrapValidatorHandler["Site"], info: ValidationInfo) -> "Site":
        """Version 1 was stored without its number."""
        site = read(data)
        return (
            from_version_1(site) if info.mode == "json" and "version" not in site.model_fields_set else site
        )

    @cached_property
    def points_m(self) -> dict[str, Point]:
        return {joint.name: joint.point_m for joint in self.joints}

    @cached_property
    def part_names(self) -> tuple[str, ...]:
        """What has a stiffness of its own to lose: members, semi-rigid ends, spring supports and panels."""
        return (
            *self.member_names,
            *(name for m in self.members for name, springs in m.connections.items() if springs.elastic),
            *(self.bearing_name(support.joint) for support in self.supports if support.springs.elastic),
            *(panel.name for panel in self.panels if panel.shear_n_m or panel.stretch_n_m),
        )

    def bearing_name(self, joint: str) -> str:
        """Its joint's name, after an @ if a member has that name too, as where both are numbered."""
        return f"@{joint}" if joint in self.members_by_name else joint

    @cached_property
    def members_by_name(self) -> dict[str, Member]:
        return {member.name: member for member in self.members}

    @cached_property
    def members_by_connection(self) -> dict[str, str]:
        """The member of every MEMBER@JOINT, semi-rigid or not."""
        return {name: member.name for member in self.members for name in member.connections}

    def place_m(self, sensor: Sensor) -> Point | None:
        """Where a sensor sits, if the frame says. A gauge with no other place is at its member's middle."""
        member = self.members_by_name.get(sensor.member or "")
        if sensor.joint or not member:
            return self.points_m.get(sensor.joint or "")
        share = 0.5 if sensor.along is None else sensor.along
        ends = zip(self.points_m[member.start], self.points_m[member.end], strict=True)
        x, y, z = (start + share * (end - start) for start, end in ends)
        return x, y, z

    @cached_property
    def member_names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @cached_property
    def watched(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if not self.watch or member.name in self.watch)

    @cached_property
    def regions(self) -> tuple[str, ...]:
        return tuple(sorted({member.region for member in self.members}))

    def accelerometers(self, gateway: str) -> tuple[Sensor, ...]:
        return tuple(s for s in self.sensors if s.gateway == gateway and s.kind == "accelerometer")

    def gauges(self, gateway: str) -> tuple[Sensor, ...]:
        """The slow sensors: strain, deflection and temperature."""
        return tuple(s for s in self.sensors if s.gateway == gateway and s.kind != "accelerometer")

    def channels(self, gateway: str) -> tuple[str, ...]:
        """A gateway's accelerometer channels, in the order of a window's rows."""
        return tuple(channel for sensor in self.accelerometers(gateway) for channel in sensor.channels)


def is_plumb(start_m: Point, end_m: Point) -> bool:
    return math.dist(start_m[:2], end_m[:2]) < PLUMB * math.dist(start_m, end_m)


def from_version_1(site: Site) -> Site:
    """In version 1 a vertical member's depth lay along y, and every member's mass was at its ends."""
    points_m = {joint.name: joint.point_m for joint in site.joints}
    members = tuple(
        member.model_copy(update={"roll_deg": member.roll_deg + 90})
        if is_plumb(points_m[member.start], points_m[member.end])
        else member
        for member in site.members
    )
    return Site(**{name: getattr(site, name) for name in Site.model_fields} | {"members": members})
