"""Colonoscopy, sigmoidoscopy and CT colonography, and the diagnoses that they or the problem list hold."""

import re
from dataclasses import dataclass, field
from datetime import timedelta

from mappers import covariates
from mappers.cached import cached_property
from mappers.clinical.bowel.record import CANCER, COLECTOMY, EXAMINATIONS, POLYPS, SYNDROMES, BowelRecord
from mappers.clinical.care import is_finished
from mappers.covariates import Covariates
from mappers.dates import Span
from mappers.fact import Fact, Found
from mappers.terminology.codes import Concepts, concept_set, includes

POSITIVE = concept_set(
    "stool_blood_positive", "result_positive", "result_abnormal",
    "interpretation_positive", "interpretation_abnormal", "interpretation_high",
)  # fmt: skip
INCONCLUSIVE = concept_set("stool_blood_unusable", "result_inconclusive", "interpretation_indeterminate")
REPORTING = timedelta(days=45)  # pathology or a diagnosis this soon after an examination comes from it

_ABNORMAL = POSITIVE.union(CANCER, POLYPS, ("sigmoidoscopy_abnormal", "bowel_imaging_abnormal"))
_UNSUCCESSFUL = INCONCLUSIVE | concept_set("procedure_unsuccessful")
_FAILURE = re.compile(r"(?<!no )(?<!not )\b(fail|incomplete\b|abort|abandon|unsuccessful|(poor|inadequate).{0,7} prep)")
_WRITING_UP = timedelta(days=7)


@dataclass
class Examination:
    """One examination, which a chart often holds as a procedure, a report, a bill and a pathology report."""

    facts: list[Fact]
    failed: bool = False  # by its status, codes or outcome
    reports: list[Fact] = field(default_factory=list)  # whose text was read

    @property
    def when(self) -> Span | None:
        return self.facts[0].best_date

    @property
    def said(self) -> Concepts:
        return Concepts().union(*map(_said, self.facts))

    def finding(self, name: str) -> Fact | None:
        """The latest statement of it."""
        for report in reversed(self.reports):
            if finding := report.finding(name):
                return finding
        return None

    @property
    def falls_short(self) -> Fact | None:
        """Where its report says that it was incomplete or poorly prepared."""
        findings = map(self.finding, ("complete", "preparation_adequate"))
        return next((finding for finding in findings if finding and finding.stated is False), None)

    @property
    def counts(self) -> bool:
        return not self.failed and not self.falls_short and any(map(is_finished, self.facts))

    def includes(self, fact: Fact) -> bool:
        """Whether a later record is of this examination, and not of a repeat."""
        when, later = self.when, fact.best_date
        if when == later:
            return True
        if not (when and later) or later.first - when.first > _WRITING_UP:
            return False
        may_repeat = fact.kind == "Procedure" or not self.counts
        return not (may_repeat and any(each.kind == fact.kind for each in self.facts))


class Examinations:
    def __init__(self, record: BowelRecord) -> None:
        self._record = record
        self._tried = {concept: self._grouped(concept) for concept in EXAMINATIONS}
        self.attempts = self._with_reports(self._tried["colonoscopy"])
        self.colonoscopies = self.completed("colonoscopy")
        self._concluding = record.of(*EXAMINATIONS).where(_said)
        self.cancers = self.diagnosed(*CANCER) | record.stating("cancer")
        self.adenomas = self.diagnosed("adenoma") | record.stating(
            "adenoma", "sessile_serrated", "traditional_serrated"
        )
        self.polyps = self.diagnosed(*POLYPS) | self.adenomas | record.stating("polyps")
        self._colectomies = record.of(*COLECTOMY)
        # The day that a history was typed in says nothing of when it happened.
        self.cancer_diagnoses = self.cancers.where(lambda fact: not fact.is_a("colorectal_cancer_history"))

    def completed(self, concept: str) -> Found:
        return self._record.found(each.facts[0] for each in self._tried[concept] if each.counts)

    def diagnosed(self, *concepts: str) -> Found:
        """On the problem list, or as an examination's coded conclusion."""
        concluded = self._concluding.where(lambda fact: includes(_said(fact), concepts))
        return self._record.of(*concepts) | concluded

    @property
    def carried_out(self) -> list[Examination]:
        """The colonoscopies that were done, whether or not their reports found fault with them."""
        return [each for each in self.attempts if not each.failed and any(map(is_finished, each.facts))]

    @property
    def last_tried(self) -> Span | None:
        """What spends an order for colonoscopy. One placed on the day of a failed attempt is for its repeat."""
        tried = [each for each in self._tried["colonoscopy"] if each.counts or each.failed or each.falls_short]
        if not tried or not (when := tried[-1].when):
            return None
        return when if tried[-1].counts else Span.day(when.last - timedelta(days=1))

    def followed_up(self, when: Span | None) -> bool:
        """Whether a colonoscopy, or what makes one moot, certainly came on or after this date."""
        return any(done.follows(when) for done in self._last_follow_up) if when else False

    @cached_property
    def _last_follow_up(self) -> list[Span]:
        operations = self._colectomies.where(lambda fact: not fact.is_a("total_colectomy_history"))
        settled = [fact.effective for fact in (*self.cancer_diagnoses, *operations)]
        settled += (fact.best_date for fact in (*self.colonoscopies, *self._record.stating("mass")))
        # CT colonography completes a colonoscopy that could not be finished.
        last, scan = next(reversed(self._tried["colonoscopy"]), None), self.completed("ct_colonography").latest
        if last and last.when and scan and scan.best_date and scan.best_date.follows(last.when):
            settled.append(last.when)
        return sorted(filter(None, settled))[-1:]

    def derive(self) -> Covariates:
        record = self._record
        latest = {concept: self.completed(concept) for concept in EXAMINATIONS}
        first = {
            "colorectal_cancer": self.cancers,
            "cancer_diagnosed": self._dated_diagnoses() | record.stating("mass"),
            "polyp": self.polyps,
            "adenoma": self.adenomas,
            "hereditary_syndrome": record.of(*SYNDROMES),
            "inflammatory_bowel_disease": record.of("ibd"),
            "total_colectomy": self._colectomies,
            "abnormal_examination": self._abnormal().where(lambda fact: not self.followed_up(fact.best_date)),
        }
        failed = record.found(each.facts[0] for tried in self._tried.values() for each in tried if each.failed).latest
        if failed and failed.best_date and not any(found.since(failed.best_date.last) for found in latest.values()):
            latest["inconclusive_examination"] = record.found([failed])
        if self.attempts and (last := self.attempts[-1]) and (last.failed or last.falls_short):
            latest["failed_colonoscopy"] = record.found([last.falls_short or last.facts[0]])
        derived = {name: covariates.recorded(found) for name, found in latest.items() if found}
        return derived | {name: covariates.recorded(found, earliest=True) for name, found in first.items() if found}

    def _grouped(self, concept: str) -> list[Examination]:
        grouped: list[Examination] = []
        if not (facts := self._record.of(concept)):
            return grouped
        given_up = {fact.best_date for fact in self._record.chart.conditions("procedure_not_carried_out")} - {None}
        read = {report.source: report for report in self._record.reports}
        for fact in facts:
            if grouped and grouped[-1].includes(fact):
                grouped[-1].facts.append(fact)
            else:
                grouped.append(Examination([fact]))
            grouped[-1].failed |= _has_failed(fact)
            if concept == "colonoscopy" and fact.source in read:
                grouped[-1].reports.append(read[fact.source])
        for each in grouped:  # that diagnosis may be about another procedure, so a report outranks it
            each.failed |= each.when in given_up and not each.finding("complete")
        return grouped

    def _with_reports(self, colonoscopies: list[Examination]) -> list[Examination]:
        """Gives each its pathology. Polyps with no colonoscopy on record stand for the one that removed them."""
        attached = {report.source for each in colonoscopies for report in each.reports}
        undated = [each for each in colonoscopies if not each.when]
        waiting = [each for each in reversed(colonoscopies) if each.when]
        dated: list[Examination] = []
        for report in self._record.reports:
            if report.source in attached or not (day := report.best_date):
                continue
            while waiting and (start := waiting[-1].when) and start.first <= day.last:
                dated.append(waiting.pop())
            if dated and (start := dated[-1].when) and day.first <= start.last + REPORTING:
                dated[-1].reports.append(report)
            elif report.states("adenoma") or report.states("sessile_serrated"):
                dated.append(Examination([report], reports=[report]))
        return [*undated, *dated, *reversed(waiting)]

    def _dated_diagnoses(self) -> Found:
        """With no onset, the day of entry dates only an active cancer that nothing shows to be an old one."""
        has_history = bool(self._record.of("colorectal_cancer_history"))
        today = self._record.chart.as_of
        return self.cancer_diagnoses.where(
            lambda fact: fact.effective or (fact.recorded_on and fact.is_active(today) and not has_history)
        )

    def _abnormal(self) -> Found:
        record = self._record
        partial = record.of("sigmoidoscopy", "ct_colonography").where(lambda fact: not fact.is_a("colonoscopy"))
        coded = record.of("sigmoidoscopy_abnormal")
        if not partial:
            return coded
        lesions = record.of(*POLYPS, "bowel_imaging_abnormal") | record.stating("adenoma", "sessile_serrated")
        onsets = {fact.effective.first for fact in lesions if fact.effective}

        def is_abnormal(fact: Fact) -> bool:
            done = fact.best_date
            diagnosed = done and any(done.first <= onset <= done.last + REPORTING for onset in onsets)
            return bool(diagnosed or _said(fact) & _ABNORMAL)

        return coded | partial.where(is_abnormal)


def _has_failed(fact: Fact) -> bool:
    in_words = _FAILURE.search(f"{fact.label} {fact.outcome}".lower())
    return bool(fact.status == "stopped" or _said(fact) & _UNSUCCESSFUL or in_words)


def _said(examination: Fact) -> Concepts:
    return examination.answer.union(examination.interpretation, *(member.answer for member in examination.members))
