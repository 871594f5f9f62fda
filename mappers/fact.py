"""A fact: one dated statement about the patient, as a plain value that says where it came from."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Literal, NamedTuple

import msgspec

from mappers.dates import Span
from mappers.quantity import Between, Quantity
from mappers.terminology.codes import NONE, Concepts, check_concepts
from mappers.terminology.units import Measure, Units
from mappers.text import FINDING_NAMES

# The values that rules compare with, so that mypy rejects a misspelt one. A chart may hold others.
ResourceType = Literal[
    "Condition", "DiagnosticReport", "DocumentReference", "Encounter", "FamilyMemberHistory",
    "MedicationAdministration", "MedicationRequest", "MedicationStatement", "Observation", "Procedure",
    "ServiceRequest",
]  # fmt: skip
Status = Literal[
    "", "active", "amended", "appended", "completed", "corrected", "draft", "final", "in-progress", "on-hold",
    "planned", "preliminary", "stopped", "unknown",
]  # fmt: skip
_OVER = ("inactive", "resolved", "remission")


class Term(msgspec.Struct, frozen=True, gc=False):
    """Something that the chart names, by codes, by words or both."""

    concepts: Concepts = NONE
    label: str = ""
    codes: tuple[tuple[str, str], ...] = ()  # each with its system first
    displays: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        """The first code, or else the words, in lower case."""
        return (self.codes[0][1] if self.codes else self.label).lower()

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.label, *(code for _, code in self.codes), *self.displays

    def is_a(self, *concepts: str) -> bool:
        return not self.concepts.isdisjoint(check_concepts(concepts))


UNNAMED = Term()


class Volume(NamedTuple):
    """A part of the body that a course of radiotherapy treated."""

    site: Term | None  # None where the record lacks its description
    doses: tuple[Quantity | None, ...]


class Relative(NamedTuple):
    """Whose condition a family history gives, and the limits of their age at its onset."""

    who: Term
    youngest: float | None
    oldest: float | None


class Fact(msgspec.Struct, frozen=True, eq=False, kw_only=True, gc=False):
    """Facts never refer to each other in a circle, so the collector is spared them."""

    source: str  # `Type/id`
    kind: ResourceType  # the type of resource that it counts as
    concepts: Concepts
    label: str  # the chart's own words for it
    term: Term = UNNAMED  # for a drug named by reference, its Medication's
    by_name: bool = False  # it has no code that we know, and was recognised by its name
    is_component: bool = False
    identifiers: tuple[tuple[str | None, str | None], ...] = ()

    effective: Span | None = None  # onset, specimen, start or order
    ended: Span | None = None  # abatement, or the end of a course
    recorded_on: Span | None = None  # when it was typed in, which is only an upper bound
    best_date: Span | None = None  # `effective`, or failing that `recorded_on`
    scheduled: Span | None = None  # when an order is to be carried out
    time: str = ""  # as written, to order the facts of one day

    status: Status = ""
    intent: str = ""
    clinical_status: str | None = None
    note: str = ""  # the last comment on a diagnosis
    doubt: str = ""  # for a diagnosis: unconfirmed, provisional or differential

    answer: Concepts = NONE  # the value, conclusion or outcome. True and false are `answer_yes` and `answer_no`
    boolean: bool | None = None
    value: Term | None = None  # a result given by code or in words
    has_conclusion: bool = False
    outcome: str = ""  # a procedure's, in the chart's words
    absent_reason: str | None = None  # why it has no value
    quantity: Quantity | None = None  # a result or a dose, in the chart's unit
    other_quantities: tuple[Quantity, ...] = ()  # from extensions, where a site may put a procedure's dose
    upper_limit: Quantity | None = None  # of the reference range
    interpretation: Concepts = NONE
    units: Units

    sites: Concepts = NONE  # body sites with their sides, and treated volumes
    body_sites: tuple[Term, ...] = ()
    focus_sites: tuple[Term, ...] = ()  # those of what it describes
    lesion: str = ""  # the source of the body structure that it describes
    volumes: tuple[Volume, ...] = ()
    histology: Concepts = NONE
    stages: tuple[Term, ...] = ()

    about: Concepts = NONE  # its reason, its focus, or the primary cancer that it is tied to
    reason: str | None = None  # in the chart's words; None where it gives no reason
    members: tuple["Fact", ...] = ()  # the results of a report or a panel, or the findings behind a stage
    result_count: int = 0  # how many results a report lists, whether or not the record has them
    based_on: tuple["Fact", ...] = ()
    is_part_of_another: bool = False
    relative: Relative | None = None

    kinds: tuple[str, ...] = ()  # of a report whose text has been read
    findings: Mapping[str, "Fact"] = {}
    items: tuple["Fact", ...] = ()  # its nodules or specimens, each with findings of its own
    unread: str = ""  # why some or all of its text could not be read
    stated: bool | int | float | str | None = None  # the value of a finding
    quote: str = ""  # the report's words that state it

    def finding(self, name: str) -> "Fact | None":
        """What a report says of this. Raises KeyError for a misspelt name, which would pass for "not stated"."""
        if name not in FINDING_NAMES and name.rpartition(".")[2] not in FINDING_NAMES:
            raise KeyError(f"no finding is named {name}")
        return self.findings.get(name)

    def states(self, name: str) -> bool | int | float | str | None:
        return finding.stated if (finding := self.finding(name)) else None

    def number(self, name: str) -> float | None:
        """As `states`, for a finding that is a number."""
        return stated if isinstance(stated := self.states(name), int | float) else None

    def is_a(self, *concepts: str) -> bool:
        return not self.concepts.isdisjoint(check_concepts(concepts))

    def answers(self, *concepts: str) -> bool:
        return not self.answer.isdisjoint(check_concepts(concepts))

    def is_possibly_since(self, day: date) -> bool:
        return not self.best_date or self.best_date.last >= day

    def is_flagged(self, *concepts: str) -> bool:
        return not self.interpretation.isdisjoint(check_concepts(concepts))

    def is_at(self, *concepts: str) -> bool:
        return not self.sites.isdisjoint(check_concepts(concepts))

    def is_about(self, *concepts: str) -> bool:
        return not self.about.isdisjoint(check_concepts(concepts))

    def noted(self, today: date) -> Span | None:
        """When it came to notice. For a diagnosis that has not ended, this can be long after its onset."""
        if self.kind == "Condition" and self.recorded_on and self.recorded_on.first <= today and not self.ended:
            return self.recorded_on
        return self.best_date

    def is_active(self, as_of: date) -> bool:
        """A diagnosis that has not resolved, or an order that is not completed."""
        if self.ended:
            return self.ended.last >= as_of
        if self.clinical_status is not None:
            return self.clinical_status not in _OVER
        return self.status != "completed"

    @property
    def says(self) -> bool | None:
        """Whether the answer is yes, positive or present; no, negative or absent; or neither."""
        if self.answers("answer_yes", "result_positive"):
            return True
        return False if self.answers("answer_no", "result_negative") else None

    @property
    def affirms(self) -> bool:
        """Whether a finding is there. Its code alone says so, unless it is denied or its value is said to be absent."""
        says = self.says
        return self.absent_reason is None if says is None else says

    def measure(self, analyte: str) -> Measure:
        """The quantity in the analyte's own unit, which is its first row in `units.csv`."""
        if self.absent_reason is not None:
            return Measure(None, problem=f"it has no value ({self.absent_reason or 'no reason given'})")
        return self.units.convert(self.quantity, analyte)

    def bounds(self, analyte: str) -> tuple[float | None, float | None]:
        """The least and the most that the quantity can be, in the analyte's own unit. Either may be open."""
        value, bound, _ = self.measure(analyte)
        if isinstance(self.quantity, Between) and value is not None:
            return value, self.units.convert(self.quantity.at_most, analyte).value
        return None if bound == "<" else value, None if bound == ">" else value


class Found(list[Fact]):
    """Facts, oldest first with the undated before them, and whether the search for them was complete.

    Never change one: most questions find nothing, so answers are shared.
    """

    __slots__ = ("complete", "searched")

    def __init__(self, facts: Iterable[Fact], complete: bool, searched: bool = True) -> None:
        self.extend(facts)
        self.complete = complete
        self.searched = searched  # false where the site cannot make a search that could have found more

    def __or__(self, other: "Found") -> "Found":
        if other is NOTHING:
            return self
        if self is NOTHING:
            return other
        facts = in_order(list(dict.fromkeys((*self, *other))))
        return Found(facts, self.complete and other.complete, self.searched and other.searched)

    @property
    def latest(self) -> Fact | None:
        return self[-1] if self else None

    @property
    def last_date(self) -> Span | None:
        return self[-1].best_date if self else None

    def where(self, keep: Callable[[Fact], object]) -> "Found":
        if not self or len(kept := [*filter(keep, self)]) == len(self):
            return self
        return NOTHING if self.complete and self.searched and not kept else Found(kept, self.complete, self.searched)

    def of(self, *concepts: str) -> "Found":
        return self and self.where(lambda fact: fact.is_a(*concepts))

    def active(self, as_of: date) -> "Found":
        """The diagnoses that have not resolved. For orders, ask `clinical.care`."""
        return self and self.where(lambda fact: fact.is_active(as_of))

    def since(self, day: date) -> "Found":
        """Those that certainly date from this day or later."""
        return self.where(lambda fact: (dated := fact.best_date) and dated.first >= day)

    def possibly_since(self, day: date) -> "Found":
        """Those that may date from this day or later, the undated among them."""
        return self.where(lambda fact: fact.is_possibly_since(day))

    def until(self, day: date) -> "Found":
        """Those that may date from this day or earlier, the undated among them."""
        return self.where(lambda fact: not (dated := fact.best_date) or dated.first <= day)


NOTHING = Found([], complete=True)
_NEVER = Span.day(date.min)


def in_order(facts: list[Fact]) -> list[Fact]:
    """By date, then by the time as written, then by id, so that the order of the input changes nothing."""
    return sorted(facts, key=place) if len(facts) > 1 else facts


def place(fact: Fact) -> tuple[Span, str, str]:
    """What `in_order` sorts by."""
    return fact.best_date or _NEVER, fact.time, fact.source
