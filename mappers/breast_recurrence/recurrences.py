"""Recurrences and metastases: which are this cancer's, which are staging, and which are only entered again."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from mappers import covariates
from mappers.breast_recurrence.primary import FIRST_YEAR, Primary, without_repeats
from mappers.cached import cached_property
from mappers.chart import Chart
from mappers.clinical.breast import imaging
from mappers.clinical.breast.diagnoses import WORK_UP, may_be_same, spread, suspected_spread
from mappers.clinical.cancers import SPREAD, has_recurred, primary_sites
from mappers.clinical.oncology import first_of_each, first_unanswered, with_news
from mappers.clinical.scans import suspicious_scans
from mappers.covariates import Covariate, Covariates, Point
from mappers.dates import Span
from mappers.fact import NOTHING, Fact, Found
from models.breast_recurrence.declaration import DISTANT, LOCAL, UNKNOWN_SITE

_SILENCE = timedelta(days=548)  # longer than the gap between yearly visits
_ORGAN = re.compile(r"liver|brain|pleura|adrenal|periton|mening|skin|ovary|kidney")
_OTHER_PRIMARY = re.compile(r"\bfrom (?!.*breast)")
_NODES, _BREAST, _UNSTATED = "nodes", "breast", ""


class Mention(NamedTuple):
    fact: Fact
    dated: Span | None
    mark: str
    place: str  # entries with the same place may be the same disease


class Recurrences:
    def __init__(self, chart: Chart, cancer: Primary) -> None:
        self._chart, self._cancer = chart, cancer
        self._coded = without_repeats(spread(chart))
        self.episodes: list[Mention] = []  # since diagnosis, oldest first
        self.at_diagnosis: list[Mention] = []  # distant
        self.staged_nodes: list[Fact] = []
        self.unclaimed: list[Mention] = []  # distant, and as likely another cancer's
        for mention in _first_entries(self._mentions()):
            self._file(mention)
        self.suspected = first_of_each(suspected_spread(chart).where(self._is_news)) | self._on_a_scan()

    @property
    def has_spread(self) -> bool:
        """Whether a distant metastasis is, or may be, this cancer's."""
        known = (each.mark for each in (*self.at_diagnosis, *self.unclaimed, *self.episodes))
        return DISTANT in (*known, *(_site(fact)[0] for fact in self.suspected))

    def covariates(self, cared_for: Span | None) -> Covariates:
        """`cared_for` is when an oncologist last saw or treated her."""
        complete = self._coded.complete
        recent = [each for each in (*self.at_diagnosis, *self.unclaimed, *self.episodes) if self._is_open(each)]
        derived = {
            "recurrences": self._series(),
            "metastatic_at_diagnosis": covariates.recorded(Found([m.fact for m in self.at_diagnosis], complete)),
            "recent_spread": covariates.absent(complete),
        }
        if recent:
            fact, dated, *_ = max(recent, key=lambda each: each.dated.last if each.dated else date.min)
            derived["recent_spread"] = replace(covariates.known(True, fact), when=dated)
        waiting = [each for each in recent if each.dated and not (cared_for and cared_for.first >= each.dated.last)]
        if len(waiting) > 1:
            fact, dated, *_ = min(waiting, key=lambda each: each.dated.last if each.dated else date.max)
            derived["waiting_since"] = replace(covariates.known(True, fact), when=dated)
        if not self.at_diagnosis and (unplaced := [each.fact for each in self.episodes if self._may_be_first(each)]):
            derived["metastatic_at_diagnosis"] = covariates.unknown("the dates do not say when it came", *unplaced)
        if later := self._uncoded_cancer():
            derived["later_cancer"] = covariates.from_report(later, "invasive")
        if self.suspected:
            derived["suspected_spread"] = covariates.known(True, self.suspected[-1])
        if first := first_unanswered(self.suspected, cared_for):
            derived["suspected_since"] = covariates.known(True, first)
        if self.unclaimed:
            facts = (each.fact for each in self.unclaimed)
            derived["metastasis_is_breast"] = covariates.unknown("the chart has another cancer too", *facts)
        return derived

    def _is_open(self, mention: Mention) -> bool:
        """Time closes none. A local recurrence is past once the chart shows her clear of it."""
        fact, dated, mark, _ = mention
        if fact.kind == "Condition" and not fact.is_active(self._chart.as_of):
            return mark == DISTANT and dated is not None and self._chart.as_of - dated.last <= FIRST_YEAR
        if mark == DISTANT or not dated:
            return True
        if fact.recorded_on and fact.recorded_on.first - dated.last > FIRST_YEAR:  # typed in as history
            return False
        results = imaging.results(self._chart, since=dated.last + FIRST_YEAR)
        clear = (each for each in results if each.category in imaging.BENIGN and each.fact.best_date)
        return mark != LOCAL or not any(may_be_same(each.sides, self._cancer.sides) for each in clear)

    def _on_a_scan(self) -> Found:
        """The scans after the staging that tell of disease that no diagnosis accounts for."""
        if any(_site(fact)[0] == DISTANT for fact in self._coded):
            return NOTHING
        scans = suspicious_scans(self._chart, self._cancer.by + WORK_UP)
        news = with_news(scans.where(lambda scan: not scan.is_a("breast_mri") and self._is_unexplained(scan)))
        return Found([finding for scan in news if (finding := scan.finding("disease_suspected"))], True)

    def _is_news(self, suspicion: Fact) -> bool:
        """Whether it may be this cancer's, and is neither the first staging of the nodes nor since confirmed."""
        is_staging = _site(suspicion)[1] == _NODES and self._cancer.in_first_year(suspicion)
        return not is_staging and self._is_ours(suspicion) is not False and self._is_unexplained(suspicion)

    def _is_unexplained(self, suspicion: Fact) -> bool:
        mark, day = _site(suspicion)[0], suspicion.best_date
        return not any(
            (each.mark == DISTANT or mark != DISTANT) and not (day and each.dated and each.dated.last < day.first)
            for each in (*self.at_diagnosis, *self.unclaimed, *self.episodes)
        )

    def _uncoded_cancer(self) -> Fact | None:
        """A specimen with invasive cancer after the first year, which no coded recurrence accounts for."""
        later = self._cancer.specimens.since(self._cancer.by + FIRST_YEAR).where(lambda each: each.states("invasive"))
        last = max((each.dated.last for each in self.episodes if each.dated), default=None)
        return (later.since(last + FIRST_YEAR) if last else later).latest

    def _series(self) -> Covariate:
        if not self.episodes:
            return Covariate((), "none-recorded") if self._coded.complete else covariates.UNKNOWN
        as_of = self._chart.as_of
        days = (min(each.dated.middle, as_of) if each.dated else as_of for each in self.episodes)
        points = tuple(Point(day, mark=each.mark) for day, each in zip(days, self.episodes, strict=True))
        note = "" if all(each.dated for each in self.episodes) else "one has no date, and is shown as today's"
        return covariates.known(points, *(each.fact for each in reversed(self.episodes)), note=note)

    def _may_be_first(self, mention: Mention) -> bool:
        if mention.mark != DISTANT:
            return False
        return not mention.dated or mention.dated.first - self._cancer.by <= WORK_UP

    def _mentions(self) -> list[Mention]:
        cancer = self._cancer
        mentions = []
        for fact in self._coded:
            mention = Mention(fact, fact.best_date, *_site(fact))
            ours = self._is_ours(fact)
            if ours or (ours is None and mention.mark != DISTANT):
                mentions.append(mention)
            elif ours is None and all(each.place != mention.place for each in self.unclaimed):
                self.unclaimed.append(mention)
        coded = set(self._coded)
        for fact in cancer.facts:
            if fact.is_a("stage_4"):
                mentions.append(Mention(fact, fact.best_date, DISTANT, _UNSTATED))
            elif has_recurred(fact) and fact not in coded:
                # The status is often changed on the first entry, whose dates are those of the diagnosis.
                later = (day for day in (fact.effective, fact.recorded_on) if day and day.first - cancer.by > WORK_UP)
                mentions.append(Mention(fact, next(later, None), UNKNOWN_SITE, _UNSTATED))
        mentions += [Mention(fact, fact.best_date, DISTANT, _UNSTATED) for fact in cancer.staged_as_distant]
        for proven in filter(None, (each.finding("metastasis") for each in cancer.specimens)):
            site = (DISTANT, _UNSTATED) if proven.stated == "distant" else (LOCAL, _NODES)
            mentions.append(Mention(proven, proven.best_date, *site))
        past = self._chart.observations("metastasis_history") | self._chart.conditions("metastasis_history")
        mentions += [Mention(f, f.best_date, DISTANT, _UNSTATED) for f in past if f.affirms and self._is_ours(f)]
        for fact in cancer.staging.observations("cancer_disease_status"):
            if fact.answers("status_metastatic"):
                mentions.append(Mention(fact, fact.best_date, DISTANT, _UNSTATED))
            elif fact.answers("status_progressing") and fact.best_date and fact.best_date.first - cancer.by > WORK_UP:
                mentions.append(Mention(fact, fact.best_date, UNKNOWN_SITE, _UNSTATED))
        return sorted(mentions, key=lambda each: (each.dated.first if each.dated else date.max, not each.place))

    def _is_ours(self, fact: Fact) -> bool | None:
        """By the chart's own link or words, and failing those by the dates of her other cancers."""
        if (tied := self._cancer.staging.tied(fact)) is not None:
            return tied
        if fact.is_a("breast_cancer", "breast_cancer_recurrence") or "breast" in fact.label.lower():
            return True
        if fact.is_a("thyroid_cancer_recurrent_or_metastatic") or _OTHER_PRIMARY.search(fact.label.lower()):
            return False
        rivals = self._rivals
        if not rivals or not fact.best_date:
            return None if rivals else True
        # Entered again at each visit, it is judged by its first entry.
        first = self._first_dates.get(_site(fact), fact.best_date)
        gaps = [first.first - onset.first if onset else None for onset in rivals.values()]
        if self._cancer.precedes(first):
            return False
        if all(gap is not None and gap < -FIRST_YEAR for gap in gaps):
            return True
        if first.first - self._cancer.by > FIRST_YEAR and any(g is not None and abs(g) <= FIRST_YEAR for g in gaps):
            return False
        return None

    @cached_property
    def _rivals(self) -> dict[frozenset[str], Span | None]:
        rivals: dict[frozenset[str], Span | None] = {}
        for other in self._chart.conditions("cancer", "cancer_history"):
            sites = primary_sites(other.concepts)
            if sites and "breast" not in sites and not other.is_a(*SPREAD) and not rivals.get(sites):
                rivals[sites] = other.best_date
        return rivals

    @cached_property
    def _first_dates(self) -> dict[tuple[str, str], Span]:
        return {_site(fact): fact.best_date for fact in reversed(self._coded) if fact.best_date}

    def _file(self, mention: Mention) -> None:
        cancer, (fact, dated, mark, place) = self._cancer, mention
        if mark == DISTANT:
            early = dated and (cancer.onset or fact.kind == "Observation") and dated.first - cancer.by <= WORK_UP
            (self.at_diagnosis if early else self.episodes).append(mention)
        elif dated and cancer.onset and cancer.precedes(dated):
            return  # the earlier cancer's
        elif place == _NODES and (not dated or cancer.in_first_year(fact) or self._came_with_the_history(fact)):
            self.staged_nodes.append(fact)
        else:
            self.episodes.append(mention)

    def _came_with_the_history(self, nodes: Fact) -> bool:
        """Nodes typed in with an old cancer, as when care moves, that its N category accounts for."""
        typed = min((fact.recorded_on.first for fact in self._cancer.facts if fact.recorded_on), default=None)
        if nodes.effective or not (typed and nodes.recorded_on) or nodes.recorded_on.first - typed > WORK_UP:
            return False
        return any(each.value != "0" for each in self._cancer.at_diagnosis(self._cancer.staging.categories("n")))


def _site(fact: Fact) -> tuple[str, str]:
    """Nodes outside the axilla and the root of the neck may be regional or distant: the codes seldom say."""
    if fact.is_a("lymph_node_metastasis"):
        regional = fact.is_a("lymph_node_metastasis_axilla", "lymph_node_metastasis_neck_lateral")
        return LOCAL if regional else UNKNOWN_SITE, _NODES
    if fact.is_a("breast_cancer_recurrence") and not fact.is_a("distant_metastasis"):
        return LOCAL, _BREAST
    if not fact.is_a(*SPREAD):
        return UNKNOWN_SITE, _UNSTATED
    if family := next((name for name in ("bone_metastasis", "lung_metastasis") if fact.is_a(name)), None):
        return DISTANT, family
    if not fact.is_a("other_distant_metastasis"):
        return DISTANT, _UNSTATED
    organ = _ORGAN.search(fact.label.lower())
    return DISTANT, organ[0] if organ else fact.label.lower() or fact.term.code


def _first_entries(mentions: list[Mention]) -> list[Mention]:
    """Each disease once, at its first entry."""
    first: list[Mention] = []
    last_at: dict[str, Mention] = {}
    organs: set[str] = set()
    located = [each for each in mentions if each.place or each.mark == DISTANT]
    for mention in mentions:
        if mention.mark == DISTANT:  # it does not go away, so only a new organ is news
            new = not organs or (mention.place != _UNSTATED and mention.place not in organs)
            organs.add(mention.place)
        else:
            before = last_at.get(mention.place)
            new = _is_another(mention, before) if before else True
            new = new and (bool(mention.place) or not any(_explains(other, mention) for other in located))
            last_at[mention.place] = mention
        if new:
            first.append(mention)
    return first


def _explains(located: Mention, vague: Mention) -> bool:
    """A bare "recurrence" is the one whose site the chart gives, before it or during its work-up."""
    nodes = located.place == _NODES  # these may be the first staging, so they explain only what is near them
    if not (located.dated and vague.dated):
        return not nodes
    gap = vague.dated.first - located.dated.first
    return gap >= -WORK_UP and (located.mark == DISTANT or gap <= (WORK_UP if nodes else _SILENCE))


def _is_another(mention: Mention, before: Mention) -> bool:
    """A visit's diagnosis often has the visit as its onset, so a later onset alone is not a new recurrence."""
    onset, last = mention.fact.effective, before.dated
    if not (onset and last) or onset.first - last.last <= WORK_UP:
        return False
    ended, recorded = before.fact.ended, mention.fact.recorded_on
    cleared = bool(ended and last.last < ended.first < onset.first)
    return cleared or onset.first - last.last > _SILENCE or bool(recorded and recorded.first > onset.last)
