"""What the hub says of a structure."""

from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from typing import Literal

from shared.protocol.decision import FaultKind, Message
from shared.site import GradingMethod, Indicator
from shared.units import duration

HEALTHY = "healthy"  # the label of the baseline's state
State = Literal["intact", "changed", "damaged", "unknown"]
Grade = Literal["intact", "minor", "moderate", "severe", "unknown"]


class Candidate(Message):
    member: str
    loss: float  # the share of stiffness lost, 0 to 1
    confidence: float  # the probability that this part is damaged; a member includes its connections


class Finding(Candidate):
    grade: Grade  # never intact
    runners_up: tuple[Candidate, ...] = ()
    gateways: tuple[str, ...] = ()  # those whose evidence supports it
    indicators: tuple[Indicator, ...] = ()  # those that set its grade
    windows: int = 1  # how many windows show it
    onset_s: float | None = None  # the start of the window in which it began
    loss_interval: tuple[float, float] | None = None  # holds the true loss 95 times in 100
    intermittent: bool = False  # it comes and goes, and `loss` is what it reaches
    methods: dict[GradingMethod, Grade] = {}  # noqa: RUF012 - each fusion method's own grade


MOST_LISTED = 4  # frequencies in a sentence


class Coverage(Message):
    """What the evidence could have seen. None where a key does not apply."""

    members_checked: int | None = None
    members: int | None = None
    loss: float | None = None  # this loss would have shown in every member that was checked
    frequency_shift: float | None = None  # the smallest that would have shown, as a share: in all together,
    frequencies_hz: tuple[float, ...] = ()  # or in any one of these. No other mode is spoken for
    seconds: float | None = None  # of evidence

    @property
    def unseen(self) -> int:
        """How many members were not checked."""
        return (self.members or 0) - (self.members_checked or 0)

    def in_words(self) -> str:
        """The clause that stands beside "intact", wherever that is said."""
        clauses = []
        if self.members:
            checked = f"{self.members_checked or 0:,} of {self.members:,} members checked"
            if self.members_checked and self.loss is not None:
                checked += f" for a loss of {_limit(self.loss)} or more"
            clauses.append(checked)
        if self.frequency_shift is not None and not self.members_checked:
            clauses.append(
                f"a frequency shift of {_limit(self.frequency_shift)} would have shown {self._where()}"
            )
        if self.seconds:
            clauses.append(f"on {duration(self.seconds)} of evidence")
        return ", ".join(clauses) + (f"; {self.unseen:,} not seen" if self.unseen else "")

    def _where(self) -> str:
        hz = [f"{each:g}" for each in self.frequencies_hz]
        if not hz:
            return "if all modes had it"
        if len(hz) > MOST_LISTED:
            return f"in the modes followed from {hz[0]} to {hz[-1]} Hz (others are not checked)"
        return f"at {', '.join(hz)} Hz (other modes are not checked)"


class AddedLoad(Message):
    """Weight that the structure did not carry at commissioning, such as snow."""

    tonnes: float
    kg_m2: float | None = None  # where it lies; None for a structure with no roof or deck
    side: str | None = None  # a point of the compass, with x east and y north; None if it lies evenly

    def in_words(self) -> str:
        spread = "" if self.kg_m2 is None else f" ({self.kg_m2:,.0f} kg/m²)"
        side = f", mostly on the {self.side} side" if self.side else ""
        return f"an added load of {self.tonnes:,.{1 if self.tonnes >= 1 else 2}f} t{spread}{side}"


class GatewayFault(Message):
    gateway: str
    channel: str
    kind: FaultKind


class Assessment(Message):
    """A part's grade is its finding's, else unknown if `unknown` covers it, else intact.

    A connection is intact only if its member is.
    """

    time_s: float  # the start of the newest window behind it
    state: State
    reasons: tuple[str, ...] = ()  # in words: why it is unknown or changed, and who disagrees
    findings: tuple[Finding, ...] = ()  # likeliest first
    candidates: tuple[Candidate, ...] = ()  # for a change whose place is uncertain, or beside a finding
    label: str | None = None  # "healthy", a trained label or the likeliest finding's member
    sensor_faults: tuple[GatewayFault, ...] = ()
    unknown: tuple[str, ...] | Literal["all"] = ()  # members that current evidence has not checked
    coverage: Coverage | None = None
    near: tuple[str, ...] = ()  # the sensors nearest to a change, likeliest first
    added_load: AddedLoad | None = None
    answer_due_s: float | None = None  # while it is being checked after a strong event: until when, at most

    def grade(self, member: str) -> Grade:
        return self.grades([member])[member]

    def grades(self, members: Iterable[str]) -> dict[str, Grade]:
        found = {finding.member: finding.grade for finding in self.findings}
        unknown = None if self.unknown == "all" else set(self.unknown)

        def cleared(name: str) -> bool:
            member = name.rpartition("@")[0]
            return unknown is not None and not (name in unknown or member in unknown or member in found)

        return {name: found.get(name, "intact" if cleared(name) else "unknown") for name in members}


def _limit(share: float) -> str:
    """A detection limit in percent, rounded up so that it never claims more than was reached."""
    return f"{float(Context(2, ROUND_CEILING).create_decimal(f'{100 * share:.6g}')):g}%"
