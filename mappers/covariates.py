"""What a mapper derives from a chart: values, each with the resources that it came from.

Covariates are plain data. A pathway sees nothing else of the patient, so a stored set gives the same card again.
"""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal

import msgspec

from mappers.chart import Chart
from mappers.dates import Span, years_apart
from mappers.fact import NOTHING, Fact, Found
from mappers.terminology.units import Measure

MOST_SOURCES = 12
_ONE_STUDY = timedelta(days=14)  # between a study and its coded results; ours


class Point(msgspec.Struct, frozen=True, omit_defaults=True):
    """One item of a series."""

    on: date
    value: float | None = None
    mark: str = ""  # "<" or ">" where the value is a bound; in a series of events, the kind


Value = bool | int | float | str | tuple[Point, ...]
State = Literal["known", "none-recorded", "assumed", "unknown"]


class ClinicianEntry(msgspec.Struct, frozen=True):
    """A value that a clinician entered."""

    model: str
    name: str
    value: Value | None  # None withdraws the entries before it
    author: str
    at: datetime
    on: date  # the assessment date when it was entered
    user: str | None = None  # the author's reference in the EHR
    happened: date | None = None  # the day of an event


class Covariate(msgspec.Struct, frozen=True, omit_defaults=True):
    value: Value | None = None
    state: State = "known"
    low: float | None = None  # what is known of a number that has no exact value; either may be open
    high: float | None = None
    when: Span | None = None
    sources: tuple[str, ...] = ()
    recorded_as: str = ""  # the chart's own words
    by_name: bool = False  # its source has no code that we know, and was recognised by those words
    quote: str = ""  # where it was read from a report's text, the words that state it
    note: str = ""  # why it is unknown, or what was assumed: a phrase, shown after the value
    entered: ClinicianEntry | None = None  # the entry that gave this value
    overruled: "Covariate | None" = None  # the chart's value or a clinician's, where the two disagree
    contradicted: "Covariate | None" = None  # what was stated, where a conflict leaves it unknown

    @property
    def is_bounded(self) -> bool:
        return self.low is not None or self.high is not None

    def rules_out(self, value: Value | None) -> bool:
        """Whether a number is outside its bounds. The lower is rounded down, as a stated age is."""
        if not isinstance(value, int | float):
            return False
        return (self.low is not None and value < int(self.low)) or (self.high is not None and value > self.high)


Covariates = dict[str, Covariate]

UNKNOWN = Covariate(state="unknown")
NONE_RECORDED = Covariate(False, "none-recorded")
NOT_SEARCHED = Covariate(False, "assumed", note="not searched, as this site cannot")


def known(value: Value, *facts: Fact, note: str = "") -> Covariate:
    """The first fact gives the date and the wording."""
    return _from_facts(facts, value, "known", note)


def between(low: float | None, high: float | None, *facts: Fact, note: str = "") -> Covariate:
    if low is not None and low == high:
        return known(low, *facts, note=note)
    return _from_facts(facts, None, "known", note, low, high)


def assumed(value: Value, note: str, *facts: Fact) -> Covariate:
    return _from_facts(facts, value, "assumed", note)


def unknown(note: str = "", *facts: Fact) -> Covariate:
    return _from_facts(facts, None, "unknown", note)


def recorded(found: Found, *, earliest: bool = False) -> Covariate:
    """Yes if anything was found, dated by the latest. Only for what a chart would hold if it were so."""
    if found:
        return known(True, *(found if earliest else reversed(found)))
    if found is NOTHING:
        return NONE_RECORDED
    return absent(found.complete) if found.searched or not found.complete else NOT_SEARCHED


def absent(complete: bool) -> Covariate:
    """What to say of something that a search did not find."""
    return NONE_RECORDED if complete else unknown("part of the chart could not be read")


def stated(found: Found, *, earliest: bool = False) -> Covariate:
    """Yes if anything was found, and otherwise unknown: for treatment long ago, or imaging findings."""
    return recorded(found, earliest=earliest) if found else UNKNOWN


def measured(fact: Fact | None, analyte: str) -> Covariate:
    if fact is None:
        return UNKNOWN
    measure = fact.measure(analyte)
    return between(*fact.bounds(analyte), fact) if measure.bound else from_measure(measure, fact)


def from_measure(measure: Measure, fact: Fact) -> Covariate:
    if measure.value is None:
        return unknown(measure.problem, fact)
    if measure.bound:
        return between(None, measure.value, fact) if measure.bound == "<" else between(measure.value, None, fact)
    return known(measure.value, fact)


def from_report(report: Fact | None, name: str) -> Covariate:
    """A report's finding, with its quote. Unknown where the report does not state it."""
    finding = report.finding(name) if report else None
    return UNKNOWN if finding is None or finding.stated is None else known(finding.stated, finding)


def prefer(coded: Covariate, read: Covariate) -> Covariate:
    """A coded value outranks one read from a report, unless that is of a later study. A disagreement stays in view."""
    if read.state != "known":
        return read if read.sources and coded.state == "unknown" and not coded.sources else coded
    if coded.state != "known" or (coded.value is None and not coded.rules_out(read.value)):
        return read
    if coded.value == read.value or (read.value is None and not read.rules_out(coded.value)):
        return coded
    is_later = read.when and coded.when and read.when.first - coded.when.last > _ONE_STUDY
    return (
        msgspec.structs.replace(read, overruled=coded) if is_later else msgspec.structs.replace(coded, overruled=read)
    )


def female(chart: Chart) -> Covariate:
    person = chart.person
    return UNKNOWN if person.female is None else Covariate(person.female, sources=(person.reference,))


def age(chart: Chart, at: Span | None = None, *facts: Fact) -> Covariate:
    """Age in years on the assessment date, or at another time. A partial date makes it a range."""
    if chart.person.birth is None:
        return unknown("there is no date of birth")
    low, high = years_apart(chart.person.birth, at or Span.day(chart.as_of))
    youngest = round(max(low, 0), 4)
    ages = known(youngest, *facts) if low == high else between(youngest, round(max(high, 0), 4), *facts)
    return msgspec.structs.replace(ages, sources=(*ages.sources, chart.person.reference))


def _from_facts(
    facts: Sequence[Fact],
    value: Value | None,
    state: State,
    note: str,
    low: float | None = None,
    high: float | None = None,
) -> Covariate:
    if not facts:
        return Covariate(value, state, low, high, note=note)
    first = facts[0]
    sources = tuple({fact.source: None for fact in facts[:MOST_SOURCES]}) if len(facts) > 1 else (first.source,)
    return Covariate(value, state, low, high, first.best_date, sources, first.label, first.by_name, first.quote, note)
