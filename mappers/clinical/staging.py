"""TNM categories, stage group and tumour size, each tied to the right cancer.

mCODE ties a finding to its cancer by `focus`, by a stage group's `hasMember` or by `Condition.stage`. Synthea
and most EHRs tie nothing, so there the dates decide, and a finding that could be another cancer's is left out.
"""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal, NamedTuple

from mappers.cached import cached_property
from mappers.chart import Chart
from mappers.clinical.cancers import SPREAD, primary_sites
from mappers.dates import Span
from mappers.fact import Fact, Found, Term, in_order

Axis = Literal["t", "n", "m", "stage_group"]
Basis = Literal["clinical", "pathological", ""]

_WORK_UP = timedelta(days=365)  # a cancer is measured and staged within this long of its diagnosis

_CATEGORY = r"(is|[0-4](?:mi|[a-d])?)"
_WRITTEN = re.compile(rf"([cp]?)([TNM]){_CATEGORY}")
_AFTER_TREATMENT = re.compile(r"\by[cp]?[TN][0-4iX]")
_BARE = re.compile(_CATEGORY)
_GROUP = re.compile(r"(?:^[cp]?|\bstage [cp]?)(iv|i{1,3}|[0-4])(?:[a-c]\d?)?(?:$|[ ,(])", re.IGNORECASE)
_STAGE = re.compile(r"stage_\d")
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}
_BASES: dict[str, Basis] = {"c": "clinical", "p": "pathological"}
_ORGANS = re.compile(
    r"\b(thyroid|breast|lymph node|lung|liver|kidney|colon|rectum|prostate|ovary|uterus|pancreas|brain|skin|bone)"
)


class Category(NamedTuple):
    value: str  # without its letter: "0", "1b", "1mi" or "is". A stage group is "0" to "4"
    basis: Basis
    fact: Fact

    @property
    def is_after_treatment(self) -> bool:
        """Whether it has the prefix y, as in ypT0."""
        return any(
            _AFTER_TREATMENT.search(text)
            for term in (self.fact.value, *self.fact.stages)
            if term
            for text in term.spellings
        )


class Staging:
    """What a chart says of one cancer. `organ` completes the concept `cancer_site_…`."""

    def __init__(self, chart: Chart, organ: str, diagnoses: Found, onset: Span | None = None) -> None:
        self._chart = chart
        self._organ = organ
        self._diagnoses = diagnoses
        self._onset = onset
        self._owned: dict[Fact, bool] = {}

    def categories(self, axis: Axis) -> list[Category]:
        """Oldest first, after any that the diagnosis itself states. TX and the like are left out."""
        found = [
            category for fact in self._diagnoses for stage in fact.stages if (category := _read(axis, fact, stage))
        ]
        # A stage group is often written out whole, as "cT1b N1a M0".
        for fact in self._chart.observations(f"tnm_{axis}", "tnm_stage_group"):
            if fact.value and (category := _read(axis, fact, fact.value)) and self.owns(fact):
                found.append(category)
        return found

    def latest(self, axis: Axis, prefer: Basis = "pathological") -> Category | None:
        """The latest on the preferred basis, or else the latest of any."""
        found = self.categories(axis)
        return next(reversed([each for each in found if each.basis == prefer] or found), None)

    def sizes(self) -> Found:
        """Measurements of a lesion's largest dimension, to be read with the analyte `length`."""
        measured = self.observations("tumour_size").where(lambda fact: fact.quantity)
        in_parts = {fact.source for fact in measured if fact.is_component}
        return measured.where(lambda fact: fact.is_component or fact.source not in in_parts)

    def observations(self, *concepts: str) -> Found:
        """Any other findings, such as grade or a count of nodes, that are this cancer's."""
        return self._chart.observations(*concepts).where(self.owns)

    def owns(self, fact: Fact) -> bool:
        if fact not in self._owned:
            tied = self.tied(fact)
            self._owned[fact] = self._fits_by_date(fact) if tied is None else tied
        return self._owned[fact]

    def tied(self, fact: Fact) -> bool | None:
        """Whether the chart itself ties a finding to this cancer or to something else. None if it is silent."""
        for holder in (fact, *self._holders.get(fact.source, ())):
            if holder.source in self._sources:
                return True
            about = holder.about | (holder.concepts if holder is not fact else frozenset())
            if sites := primary_sites(about):
                return self._organ in sites
        # A metastasis is a diagnosis whose site is, by definition, not its primary's.
        if fact.kind != "Condition" and (organs := set(self._organs(fact))):
            return self._organ in organs and "lymph node" not in organs
        return None

    def _organs(self, fact: Fact) -> Iterator[str]:
        for site in (*fact.body_sites, *fact.focus_sites):
            if site.is_a(f"site_{self._organ}"):
                yield self._organ
            yield from _ORGANS.findall(site.label.lower())

    def _fits_by_date(self, fact: Fact) -> bool:
        dated, first = fact.best_date, self._first
        if dated and first and first - dated.last > _WORK_UP:
            return False
        for rival in self._rivals:
            if not (dated and first and rival.best_date):
                return False
            later = rival.best_date.first >= first
            if dated.last - rival.best_date.first >= -_WORK_UP and (
                later or dated.first - rival.best_date.last <= _WORK_UP
            ):
                return False
        return True

    @cached_property
    def _sources(self) -> set[str]:
        return {fact.source for fact in self._diagnoses}

    @cached_property
    def _first(self) -> date | None:
        dates = (self._onset, *(fact.best_date for fact in self._diagnoses))
        return min((dated.first for dated in dates if dated), default=None)

    @cached_property
    def _rivals(self) -> list[Fact]:
        """The first entry of each other primary cancer, since a diagnosis is typed in again at each visit."""
        first: dict[frozenset[str], Fact] = {}
        for fact in self._chart.conditions("cancer"):
            sites = primary_sites(fact.concepts)
            if fact.source in self._sources or self._organ in sites or fact.is_a(*SPREAD, "cancer_history"):
                continue
            if sites not in first or not first[sites].best_date:
                first[sites] = fact
        return list(first.values())

    @cached_property
    def _holders(self) -> dict[str, list[Fact]]:
        """For a finding, the stage groups and diagnoses that list it."""
        holders: dict[str, list[Fact]] = {}
        searches = self._diagnoses, self._chart.conditions("cancer"), self._chart.observations("tnm_stage_group")
        for holder in in_order(list({fact: None for found in searches for fact in found if fact.members})):
            for listed in holder.members:
                for member in (listed, *listed.members):
                    holders.setdefault(member.source, []).append(holder)
        return holders


def _read(axis: Axis, fact: Fact, written: Term) -> Category | None:
    """Codes and their wording both count, since no value set holds every edition's. The finest wins."""
    concepts, texts = sorted(written.concepts), written.spellings
    basis = _asked_as(fact)
    if axis == "stage_group":
        groups = [name[-1] for name in concepts if _STAGE.fullmatch(name)]
        groups += [match[1].lower() for text in texts if (match := _GROUP.search(text))]
        return Category(_ROMAN.get(groups[0], groups[0]), basis, fact) if groups else None
    values = [name[1:] for name in concepts if name[0] == axis and _BARE.fullmatch(name[1:])]
    if fact.is_a(f"tnm_{axis}"):
        values += [text for text in texts if _BARE.fullmatch(text)]
    for text in texts:
        prefix = ""
        for own_prefix, letter, value in _WRITTEN.findall(text):
            prefix = own_prefix or prefix  # in "pT2 N0", the p covers both
            if letter.lower() == axis:
                values.append(value)
                basis = basis or _BASES.get(prefix, "")
    return Category(max(values, key=len), basis, fact) if values else None


def _asked_as(fact: Fact) -> Basis:
    for basis in _BASES.values():
        for name in fact.concepts:
            if name.endswith(basis) and name.startswith("tnm_"):
                return basis
    return ""
