"""A chart's covariates for central node metastasis in papillary thyroid cancer."""

from collections.abc import Iterable

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical import aspirates, thyroid
from mappers.clinical.staging import Staging
from mappers.covariates import Covariates
from mappers.fact import Found
from mappers.queries import DRUGS
from mappers.thyroid_nodal_metastasis import history, nodes, surveillance, work_up

QUERIES = DRUGS | {"procedures", "labs", "findings", "reports", "orders", "bodyStructures"}
REPORT_KINDS = ("thyroid-ultrasound", "thyroid-cytology", "thyroid-pathology")


def applies(chart: Chart) -> bool:
    """The cancer is seldom coded before the operation, so a report that may be cytology is enough to look further."""
    if chart.once(thyroid.diagnoses) or chart.conditions("thyroid_cancer_history"):
        return True
    has_cytology = chart.has_reports("thyroid-cytology")
    return bool(has_cytology or (has_cytology is None and chart.conditions("thyroid_nodule")))


def derive(chart: Chart, candidates: Iterable[str]) -> Covariates:
    """`candidates` are the inputs that the served numbers use. No other blood test is looked for."""
    diagnoses = chart.once(thyroid.diagnoses)
    is_coded = diagnoses or chart.conditions("thyroid_cancer_history")
    timing, treatment = chart.optional(), chart.optional()
    samples = [
        each
        for each in (treatment if is_coded else chart).once(aspirates.samples)
        if each.category >= aspirates.SUSPICIOUS
    ]
    if not (is_coded or samples):
        return {"cancer_found": covariates.NONE_RECORDED}
    cytology = Found([sample.fact for sample in samples], True)
    before = history.before_surgery(timing, diagnoses, cytology)
    found = {"age": covariates.age(chart), "before_surgery": before}
    found["cancer_found"] = covariates.recorded(is_coded or cytology, earliest=True)
    found |= history.eligibility(treatment, diagnoses, cytology)
    if found["already_treated"].value and not before.value:
        return found
    watched = surveillance.derive(chart.optional(), diagnoses)
    chart.rely_on(timing)
    if before.value is False and not watched:
        return found  # only an unread order could bring an old cancer back in
    chart.rely_on(treatment)
    staging = Staging(chart, "thyroid", diagnoses | cytology)
    side = samples[-1].place.side if samples else None
    found |= history.orders(chart) | watched | work_up.derive(chart, staging, set(candidates), side)
    return found | nodes.derive(chart, staging)
