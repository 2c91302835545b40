"""A monitored structure: its frame, its sensors and gateways, and how it is sampled and graded."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

# Structures and gateways appear in topics, file names and certificates.
Slug = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,30}$")]
Name = Annotated[str, Field(min_length=1, max_length=190)]
Axis = Literal["x", "y", "z"]  # z points up
Freedom = Literal["x", "y", "z", "rx", "ry", "rz"]
Indicator = Literal["deflection", "strain", "svm", "curvature"]
GradingMethod = Literal["median", "fuzzy", "matter_element", "fnn"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Joint(Part):
    name: Name
    x_m: float
    y_m: float
    z_m: float


class Section(Part):
    name: Name
    area_m2: PositiveFloat
    iy_m4: PositiveFloat  # bending in the member's vertical plane
    iz_m4: PositiveFloat  # bending sideways
    j_m4: PositiveFloat
    e_pa: PositiveFloat = 206e9
    poisson: float = 0.3
    density_kg_m3: NonNegativeFloat = 7850.0
    expansion_per_c: float = 12e-6


class Member(Part):
    name: Name
    start: Name
    end: Name
    section: Name
    region: Name
    pinned: bool = False  # hinged at both ends, so that it carries axial force alone


class Support(Part):
    joint: Name
    fixed: tuple[Freedom, ...] = ("x", "y", "z")


class Mass(Part):
    """Carried at a joint, on top of the members' own mass."""

    joint: Name
    kg: NonNegativeFloat
    loaded: bool = False  # traffic or wind pushes here, where the site's excitation is "loads"


class Sensor(Part):
    name: Name
    kind: Literal["accelerometer", "strain", "deflection", "temperature"]
    gateway: Slug
    joint: Name | None = None  # where an accelerometer or a deflection gauge sits
    member: Name | None = None  # the member that a strain or deflection gauge speaks for
    axes: tuple[Axis, ...] = ()  # an accelerometer's; none for a lone channel of unknown direction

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


class Grading(Part):
    losses: tuple[float, float, float] = (0.05, 0.3, 0.6)  # where minor, moderate and severe begin
    weights: dict[Indicator, PositiveFloat] = {
        "deflection": 0.2,
        "strain": 0.25,
        "svm": 0.4,
        "curvature": 0.15,
    }
    # Members' own tables, in place of those derived from the frame: five edges for each indicator.
    tables: dict[Name, dict[Indicator, tuple[float, float, float, float, float]]] = {}


class Site(Part):
    """A site without joints and members has no frame model, and is judged from its recordings alone."""

    name: Slug
    sampling: Sampling = Sampling()
    ambient: Ambient = Ambient()
    grading: Grading = Grading()
    joints: tuple[Joint, ...] = ()
    sections: tuple[Section, ...] = ()
    members: tuple[Member, ...] = ()
    supports: tuple[Support, ...] = ()
    masses: tuple[Mass, ...] = ()
    sensors: tuple[Sensor, ...] = ()
    gateways: tuple[Gateway, ...] = ()
    watch: tuple[Name, ...] = ()  # the members that may be damaged; all of them if empty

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
