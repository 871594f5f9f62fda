"""What was found in the breasts and what was done about it, each read once and only if it is needed."""

from collections.abc import Iterable
from datetime import date, timedelta

from mappers import covariates
from mappers.cached import cached_property
from mappers.chart import Chart
from mappers.clinical.breast import imaging, treatment
from mappers.clinical.breast.diagnoses import WORK_UP, diagnoses, is_lobular_in_situ, may_be_same, sides
from mappers.clinical.breast.imaging import BENIGN, Result
from mappers.clinical.breast.specimens import is_resection, specimens
from mappers.clinical.breast.treatment import BREAST, OPERATIONS
from mappers.clinical.care import Care
from mappers.clinical.sides import BOTH, Sides
from mappers.covariates import Covariate, Covariates
from mappers.dates import YEAR
from mappers.fact import Fact, Found
from mappers.terminology.titles import TEXT

SCANS = tuple(imaging.MODALITIES.values())
BIOPSY = ("breast_biopsy", "needle_biopsy_any_site")
NEXT_DAY = timedelta(days=1)
REFERRED_BEFORE = timedelta(days=60)  # ours: a clinic does the scans and biopsies that follow a referral to it
TYPED_LATE = timedelta(days=14)  # ours: a step that is dated this long before a result may have followed it


class History:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.care = Care(chart, BREAST)

    @cached_property
    def results(self) -> list[Result]:
        """A clear mammogram of both breasts settles what came over a year before it, so that is not read."""
        last = self.chart.reports(TEXT + "mammography").latest
        if last and last.best_date:
            recent = imaging.results(self.chart, since=last.best_date.first - YEAR)
            if any(
                each.category in BENIGN and each.modality == "mammography" and each.sides in (BOTH, frozenset())
                for each in recent
            ):
                return recent
        return imaging.results(self.chart)

    @cached_property
    def scans(self) -> Found:
        graded = [each.fact for each in self.results if each.category != imaging.RECALLED]
        return self.care.done(*SCANS) | Found(graded, True)

    @cached_property
    def specimens(self) -> Found:
        return self.chart.once(specimens)

    @cached_property
    def biopsies(self) -> Found:
        named = self.specimens.where(lambda each: any(map(each.finding, ("diagnosis", "specimen", "indeterminate"))))
        return self.care.done(*BIOPSY) | named.where(lambda each: not each.finding("metastasis"))

    @cached_property
    def all_operations(self) -> Found:
        return treatment.operations(self.chart) | self.specimens.where(is_resection)

    @cached_property
    def operations(self) -> Found:
        """Without the entries in the history, whose dates are only those of the visits."""
        return self.all_operations.where(lambda fact: fact.kind != "Condition")

    @cached_property
    def cancer(self) -> Found:
        return diagnoses(self.chart).where(lambda fact: not is_lobular_in_situ(fact))

    @cached_property
    def specialist(self) -> Found:
        return treatment.seen_by_specialist(self.chart)

    @cached_property
    def treatment(self) -> Found:
        """Other than operations, which count only for their own side."""
        return treatment.new_treatment(self.chart).where(lambda fact: not fact.is_a(*OPERATIONS))

    def day_of(self, finding: Fact) -> date:
        """With no date, a finding is taken as new."""
        return min(finding.best_date.last, self.chart.as_of) if finding.best_date else self.chart.as_of

    def is_cleared(self, side: Sides, since: date) -> bool:
        """Whether a scan of that breast has been benign since."""
        return any_since(
            (each.fact for each in self.results if each.category in BENIGN and may_be_same(each.sides, side)), since
        )

    def unreported_scan(self, since: date, side: Sides) -> Covariates:
        """The next scan, if it was done but gives no category. A screening scan's own bill may be dated late."""
        later = self.scans.since(since).where(lambda scan: may_be_same(sides(scan), side))
        later = later.where(
            lambda scan: not scan.is_a("screening_mammography") or any_since([scan], since + TYPED_LATE)
        )
        graded = {each.fact.best_date for each in self.results}
        ungraded = later.where(lambda scan: scan.best_date not in graded)
        return {"unreported_scan": covariates.recorded(ungraded)} if ungraded else {}

    def was_referred(self, day: date, lead: timedelta = timedelta()) -> bool:
        """Seen after this day, or sent shortly before it to the clinic that did the test."""
        referrals = self.specialist.where(lambda fact: fact.kind == "ServiceRequest")
        return any_since(self.specialist, day + NEXT_DAY - lead) or any_since(referrals, day - REFERRED_BEFORE)

    def is_cancer_answered(
        self, day: date, side: Sides, lead: timedelta = timedelta(), by_excision: bool = False
    ) -> bool:
        """Referred or treated since, or shown to be past. `lead` lets what came shortly before count too.

        The excision that found a cancer is no answer to it.
        """
        operated = day + TYPED_LATE / 2 if by_excision else day - max(lead, TYPED_LATE)
        return (
            self.was_referred(day, lead)
            or any_since(self.operations, operated, side)
            or any_since(self.treatment, day - max(lead, TYPED_LATE))
            or self.became_history(day)
            or self.is_cleared(side, day + YEAR)
        )

    def became_history(self, day: date) -> bool:
        """History is typed in again at each visit, so it counts only if it began well after the finding."""
        told = self.all_operations.where(lambda fact: fact.kind == "Condition")
        past = self.cancer.of("breast_cancer_history") | told
        return (
            any_since(past[:1], day + TYPED_LATE)
            and any_since(past, day + YEAR / 2)
            and any_since(self.cancer[:1] or past[:1], day - WORK_UP)
        )

    def steps(self) -> Covariates:
        care = self.care
        return {
            "biopsy": covariates.recorded(self.biopsies),
            "specialist": covariates.recorded(self.specialist | self.treatment),
            "imaging_ordered": care.orders(*SCANS, where=self._is_further_imaging).covariate(),
            "biopsy_ordered": care.orders(*BIOPSY, done_on=self.biopsies.last_date).covariate(),
            "referral_ordered": treatment.referrals(self.chart, *OPERATIONS),
        }

    def _is_further_imaging(self, order: Fact) -> bool:
        """A recall is often ordered on the day of the scan. The scan's own order, left open, is not one."""
        if order.is_a("screening_mammography"):
            return False
        scanned, placed = self.scans.last_date, order.best_date
        if scanned and placed == scanned:
            return all(order.term.codes != scan.term.codes for scan in self.scans.since(scanned.first))
        return not (scanned and placed) or placed > scanned


def any_since(steps: Iterable[Fact], day: date, side: Sides = frozenset()) -> bool:
    """Whether one certainly dates from this day or later, and may be of this breast."""
    return any(step.best_date and step.best_date.first >= day and may_be_same(sides(step), side) for step in steps)


def side_of(side: Sides, fact: Fact) -> Covariate:
    return covariates.known("both" if side == BOTH else min(side), fact) if side else covariates.UNKNOWN
