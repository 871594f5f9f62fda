"""What a pathway concludes. All text is plain: whoever shows it escapes it."""

from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec

from mappers.covariates import Covariates

Action = Literal["surveillance", "referral", "dissection"]
Status = Literal["assessed", "needs-input", "incomplete", "not-eligible", "not-applicable"]
Urgency = Literal["info", "warning", "critical"]
Hooks = Literal["view", "order", "both"]

URGENCIES: tuple[Urgency, ...] = ("critical", "warning", "info")
LONGEST_SUMMARY = 139
WIDEST_RANGE = 0.15  # ours


def percent(probability: float) -> str:
    """Two figures at most: the models support no more."""
    if probability < 0.0001:
        return "under 0.01%"
    return "over 99%" if probability > 0.99 else f"{float(f'{100 * probability:.2g}'):g}%"


def those_that_hold(statements: Mapping[str, object]) -> tuple[str, ...]:
    """For a table of reasons, notes or names, each beside its test."""
    return tuple(statement for statement, holds in statements.items() if holds)


class Estimate(msgspec.Struct, frozen=True, omit_defaults=True):
    label: str  # "20-year risk"
    meaning: str  # completes "7 of 100 people like this …", in plain words
    value: float | None = None
    low: float | None = None  # these two replace `value` where inputs are unknown
    high: float | None = None
    ceiling: float | None = None  # beyond this the model is untested, and the figure is shown as "over" it
    app_only: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        return (self.low or 0, self.high or 0) if self.value is None else (self.value, self.value)

    @property
    def is_wide(self) -> bool:
        """Whether unknown inputs leave a range too wide to guide anyone, which is then no headline."""
        low, high = (min(bound, self.ceiling or 1) for bound in self.bounds)
        return high - low > WIDEST_RANGE

    @property
    def shown(self) -> str:
        low, high = (
            f"over {percent(self.ceiling)}" if self.ceiling and bound > self.ceiling else percent(bound)
            for bound in self.bounds
        )
        return low if low == high else f"{low} to {high}"


class Order(msgspec.Struct, frozen=True, omit_defaults=True):
    """A ServiceRequest to suggest."""

    concept: str  # its value set's first code is the one ordered, unless the site names its own
    label: str  # "Order thyroid ultrasound"
    priority: Literal["routine", "urgent"] = "routine"


class Advice(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """One rule, as it applies to one patient."""

    topic: str  # letters and digits, unique among all models and stable: EHRs remember overrides by it
    action: Action | None  # None for a request for input, or a remark on an order
    urgency: Urgency
    summary: str  # what to do, then the fact or number behind it; at most `LONGEST_SUMMARY` characters
    instruction: str = ""  # the two halves of the summary
    grounds: str = ""
    reason: str  # why, with the guideline or paper, in a sentence or two
    plain: str  # the same for the patient's handout
    because: tuple[str, ...]  # the covariates behind it: the card lists them, and returns if they change
    orders: tuple[Order, ...] = ()
    arranged: str = ""  # what has been ordered for it, in a sentence. Such advice is in hand, and draws no card
    quiet_days: int = 90  # how long it stays away once accepted or overridden
    firm: bool = False  # it rests on what was found and on no estimate, so it stands though another read failed
    open_finding: bool = False  # it follows up an abnormal finding, which no click may lose
    routine: bool = False  # a referral silences it
    hooks: Hooks = "view"
    restates: bool = False  # another pathway refers for the same finding, and a card with both leaves this one out


def most_urgent_first(advice: list[Advice]) -> list[Advice]:
    return sorted(advice, key=lambda item: URGENCIES.index(item.urgency)) if len(advice) > 1 else advice


def each_order_once(advice: Iterable[Advice]) -> list[tuple[Order, Advice]]:
    """The orders to offer, each with the first advice that asks for it at its highest priority."""
    offers: dict[str, tuple[Order, Advice]] = {}
    for item in advice:
        for order in item.orders:
            if order.concept not in offers or (order.priority, offers[order.concept][0].priority) == (
                "urgent",
                "routine",
            ):
                offers[order.concept] = order, item
    return list(offers.values())


class Caveat(str):
    """One of a verdict's notes, with what it means in plain words: none, if it has no bearing on the estimate.

    The patient's handout gives the estimate only if every note is a Caveat, so that no limit is left off it.
    """

    plain: str

    def __new__(cls, note: str, plain: str = "") -> "Caveat":
        caveat = super().__new__(cls, note)
        caveat.plain = plain
        return caveat


class Verdict(msgspec.Struct, omit_defaults=True):
    status: Status
    advice: tuple[Advice, ...] = ()
    estimate: Estimate | None = None
    beside: tuple[Estimate, ...] = ()  # other estimates worth showing
    missing: tuple[str, ...] = ()  # the unknown inputs that matter, by name
    reasons: tuple[str, ...] = ()  # why the patient is not eligible, or the model not applicable
    notes: tuple[str, ...] = ()  # limits of the estimate for this patient


class Assessment(Verdict, kw_only=True):
    """A verdict, most urgent advice first, with all that went into it."""

    model: str
    in_hand: tuple[Advice, ...] = ()  # what has been arranged, and so is not among `advice`
    plain_notes: dict[str, str] = {}  # for each note that is a Caveat
    inputs: Covariates = {}
    unread: dict[str, str] = {}  # what could not be read, and why
    unsearched: tuple[str, ...] = ()  # what the site cannot search, and might have changed it
    unread_reports: tuple[str, ...] = ()  # each with its date, and why
    failed: bool = False  # by a fault of ours

    @property
    def shared_estimate(self) -> Estimate | None:
        """The estimate, if it may be shown outside the app's own page for the model."""
        return self.estimate if self.estimate and not self.estimate.app_only else None

    @property
    def shared_estimates(self) -> list[Estimate]:
        return [item for item in (self.estimate, *self.beside) if item and not item.app_only]

    @property
    def actions(self) -> list[Action]:
        return list(dict.fromkeys(advice.action for advice in self.advice if advice.action))
