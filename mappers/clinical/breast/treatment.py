"""Operations on the breast, other treatment of its cancer, and the specialists who give it."""

import re

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical import oncology
from mappers.clinical.breast.diagnoses import WORK_UP, diagnoses, sides
from mappers.clinical.cancers import SPREAD
from mappers.clinical.care import Care, Purpose
from mappers.clinical.sides import BOTH
from mappers.covariates import UNKNOWN, Covariate
from mappers.fact import Fact, Found

OPERATIONS = ("lumpectomy", "mastectomy", "breast_excision_unspecified")
SPECIALISTS = ("referral_oncology", "referral_breast", "referral_any")
BREAST = Purpose(
    "breast",
    ("cancer_site_breast", "breast_in_situ", "breast_lump", "mammography_abnormal", "site_breast", *SPREAD),
    r"breast(?!.?feed)|metasta|recurren|bi-?rads|mammogra|\b[dl]cis\b",
)
_OTHER_ORGANS = re.compile(r"\b(gyn|uro)", re.IGNORECASE)
_ABSENT = ("breast_absent", "breast_absent_left", "breast_absent_right", "breast_absent_bilateral")


def operations(chart: Chart) -> Found:
    """Procedures, and the history entries that tell of one."""
    return chart.procedures(*OPERATIONS) | chart.conditions("lumpectomy", *_ABSENT)


def is_mastectomy(operation: Fact) -> bool:
    return operation.is_a("mastectomy", *_ABSENT) or operation.states("operation") == "mastectomy"


def new_treatment(chart: Chart) -> Found:
    """An operation, an oncologist's treatment, or endocrine therapy that is no renewal."""
    endocrine = chart.drugs("breast_endocrine_therapy")
    return (
        chart.procedures(*OPERATIONS, "axillary_surgery")
        | oncology.specialist_treatment(chart, "breast")
        | oncology.newly_started(chart, endocrine, chart.conditions("breast_endocrine_use"))
    )


def seen_by_specialist(chart: Chart) -> Found:
    """Visits to oncology or a breast clinic, and referrals there that were carried out."""
    visits = chart.visits("referral_oncology", "referral_breast").where(BREAST.covers)
    return (Care(chart, BREAST).done(*SPECIALISTS) | visits).where(_may_treat_the_breast)


def referrals(chart: Chart, *operations: str) -> Covariate:
    """Whether a referral, or one of these operations, is on order."""
    return Care(chart, BREAST).orders(*SPECIALISTS, *operations, where=_may_treat_the_breast).covariate()


def _may_treat_the_breast(specialist: Fact) -> bool:
    return not _OTHER_ORGANS.search(specialist.label)


def breast_remains(chart: Chart, operated: Found) -> Covariate:
    removed = operated.where(is_mastectomy)
    sided = {fact: _removed_by(fact) for fact in removed}
    gone = frozenset[str]().union(*sided.values())
    unsided = [fact for fact, own in sided.items() if not own and fact.kind == "Procedure"]
    if unsided and gone != BOTH and len(affected := {side for fact in diagnoses(chart) for side in sides(fact)}) == 1:
        gone |= affected  # the operation that names no side was the cancer's
    if gone == BOTH:
        return covariates.known(False, *reversed(removed))
    days = [fact.best_date.first for fact in removed if fact.best_date and fact.kind == "Procedure"]
    if unsided and days and days[-1] - days[0] > WORK_UP:
        return covariates.unknown("there are two mastectomies, and the chart does not give both sides", *removed)
    return Covariate(True, note="no record that both were removed") if removed.complete else UNKNOWN


def _removed_by(fact: Fact) -> frozenset[str]:
    if fact.is_a("mastectomy_bilateral", "breast_absent_bilateral"):
        return BOTH
    return frozenset(side for side in BOTH if fact.is_a(f"mastectomy_{side}", f"breast_absent_{side}")) or sides(fact)
