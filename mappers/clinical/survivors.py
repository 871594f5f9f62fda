"""Survivors of childhood cancer: which cancer came first, when, and whether another followed it."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from msgspec.structs import replace

from mappers import covariates
from mappers.cached import cached_property
from mappers.chart import Chart
from mappers.clinical import radiotherapy
from mappers.clinical.cancers import onset, primary_sites
from mappers.covariates import Covariate
from mappers.dates import Span, add_years
from mappers.fact import Fact
from mappers.terminology.names import LONGEST_NAME
from models.second_thyroid_cancer.declaration import CHILDHOOD_ENDS

# With no onset, a cancer of the first kind is worth asking about, and one of the second is taken as an adult's.
_COMMON_IN_CHILDHOOD = frozenset(
    {"leukaemia", "hodgkin", "non_hodgkin", "cns", "neuroblastoma", "retinoblastoma", "bone", "soft_tissue"}
)
_RARE_IN_CHILDHOOD = frozenset(
    {"breast", "colorectal", "gynaecological", "head_neck", "lung", "melanoma", "myeloma", "pancreas"}
    | {"prostate", "thyroid", "upper_gi", "urinary"}
)
_IN_CHILDHOOD = re.compile(
    r"childhood|pa?ediatric|as a (child|teen|baby|toddler)|in infancy|wilms"
    r"|(nephro|retino|hepato|(?<!olfactory )(?<!esthesio)neuro)blastoma"
)
_PAST = re.compile(r"history|\bh/o\b|\bhx\b|remission|survivor")
_AT_AGE = re.compile(r"\b(?:aged?|at age|age of) (\d\d?)\b")
_IN_YEAR = re.compile(r"(?<![\w./-])(19[4-9]\d|20\d\d)\b")


@dataclass
class Cancer:
    """One cancer, however often it was entered."""

    sites: frozenset[str]  # none, for a code that names no site
    facts: list[Fact]  # the earliest dated first
    chart: Chart

    @cached_property
    def onset(self) -> Span | None:
        """The earliest onset that can be trusted, unless the chart shows the cancer before it."""
        first = min((fact for fact in self.facts if fact.effective), key=_by_onset, default=None)
        began = first and onset(self.chart, first)
        return Span(began.first, self.by) if began and began.first <= self.by else None

    @cached_property
    def by(self) -> date:
        """The last day on which it can have been diagnosed."""
        days = [self.chart.as_of, *(fact.best_date.last for fact in self.facts if fact.best_date)]
        if not any(fact.effective and fact.effective != fact.recorded_on for fact in self.facts):
            days += self._days_in_words(self.facts) + self._days_treated()
        return min(days)

    def _days_in_words(self, facts: list[Fact]) -> list[date]:
        """From names such as "Childhood leukaemia", "Hodgkin lymphoma, age 14" or "In remission since 2005"."""
        birth = self.chart.person.birth
        text = " ".join({fact.label[:LONGEST_NAME].lower() for fact in facts})
        days = [date(int(year), 12, 31) for year in _IN_YEAR.findall(text)]
        if not birth:
            return days
        ages = [int(age) + 1 for age in _AT_AGE.findall(text)] or [CHILDHOOD_ENDS] * bool(_IN_CHILDHOOD.search(text))
        days += [add_years(birth.first, age) - timedelta(days=1) for age in ages]
        return [day for day in days if day >= birth.first]

    def _days_treated(self) -> list[date]:
        """Treatment in childhood dates a cancer that a child could have had, whenever the cancer was typed in."""
        birth, chart = self.chart.person.birth, self.chart.optional()
        if not birth or self.is_adult_kind:
            return []
        treated = radiotherapy.entries(chart) | chart.procedures("chemotherapy")
        days = [given.last for fact in treated if (given := radiotherapy.given_on(fact))]
        days += self._days_in_words(treated)
        return [day for day in days if day < add_years(birth.last, CHILDHOOD_ENDS)]

    @property
    def is_past(self) -> bool:
        """Whether its entries leave room for a cancer long ago. One that is active and has an onset may be new."""
        return any(
            not fact.effective
            or fact.is_a("cancer_history")
            or not fact.is_active(self.chart.as_of)
            or _PAST.search(fact.label[:LONGEST_NAME].lower())
            for fact in self.facts
        )

    @property
    def is_adult_kind(self) -> bool:
        return bool(self.sites) and self.sites <= _RARE_IN_CHILDHOOD

    @property
    def is_childhood_kind(self) -> bool:
        return bool(self.sites & _COMMON_IN_CHILDHOOD) or any(f.is_a("embryonal_tumour") for f in self.facts)


@dataclass
class History:
    first: Cancer
    later: list[Cancer]  # other than of the thyroid

    @property
    def age_at_diagnosis(self) -> Covariate:
        """Dated by the onset. With no onset it is a range if the cancer came in childhood, and otherwise unknown."""
        first, chart = self.first, self.first.chart
        if first.onset:
            return replace(covariates.age(chart, first.onset, *first.facts), when=first.onset)
        by_then = covariates.age(chart, Span.day(first.by))
        oldest = by_then.value if isinstance(by_then.value, float) else by_then.high
        if oldest is None or oldest >= CHILDHOOD_ENDS or first.by == chart.as_of:
            age = covariates.unknown("the diagnosis has no date of onset", *first.facts)
        else:
            age = covariates.between(0, oldest, *first.facts, note="no onset, but the chart shows it by then")
        return replace(age, when=None)

    @property
    def is_certain(self) -> bool:
        """Whether the first cancer is known to have come in childhood. If not, its date is worth asking for."""
        birth = self.first.chart.person.birth
        return bool(birth and self.first.by < add_years(birth.last, CHILDHOOD_ENDS))


def history(chart: Chart) -> History | None:
    """None unless the chart has a cancer that may have come in childhood."""
    return chart.once(_history)


def _history(chart: Chart) -> History | None:
    cancers = _cancers(chart)
    if not cancers:
        return None
    birth = chart.person.birth
    adulthood = add_years(birth.last, CHILDHOOD_ENDS) if birth else None

    def may_be_in_childhood(cancer: Cancer) -> bool:
        if adulthood and (cancer.by < adulthood or any(_by_onset(fact).first < adulthood for fact in cancer.facts)):
            return True
        return not cancer.is_adult_kind and not (adulthood and cancer.onset)

    # A code with no site and no onset says nothing new beside one that has a site.
    if len(cancers) > 1:
        cancers = [each for each in cancers if each.sites or each.onset or each.by < (adulthood or date.min)]
    candidates = [cancer for cancer in cancers if may_be_in_childhood(cancer)]
    if not candidates:
        return None
    first = min(candidates, key=lambda c: (min(c.by, adulthood or c.by), not c.is_childhood_kind, not c.sites))
    others = [each for each in cancers if each is not first and "thyroid" not in each.sites]
    same = [each for each in others if _is_recoded(each, first)]
    whole = (
        Cancer(
            first.sites.union(*(each.sites for each in same)),
            first.facts + [fact for each in same for fact in each.facts],
            chart,
        )
        if same
        else first
    )
    return History(whole, [each for each in others if each not in same])


def _by_onset(fact: Fact) -> Span:
    return fact.effective or Span.day(date.max)


def _cancers(chart: Chart) -> list[Cancer]:
    cancers: list[Cancer] = []
    for fact in sorted(chart.conditions("cancer", "cancer_history"), key=lambda fact: not fact.best_date):
        sites = primary_sites(fact.concepts)
        if same := next((each for each in cancers if each.sites & sites or each.sites == sites), None):
            same.facts.append(fact)
            same.sites |= sites
        else:
            cancers.append(Cancer(sites, [fact], chart))
    return cancers


def _is_recoded(cancer: Cancer, first: Cancer) -> bool:
    """One tumour is often coded by its organ and again by its kind, so a second cancer needs a later date."""
    if not cancer.sites or (not first.sites and not cancer.onset and cancer.is_childhood_kind):
        return True
    return cancer.by < add_years(first.by, 1) and bool(first.onset or not cancer.onset)
