"""Whose metastasis is not this pathway's to refer."""

from cds_service.pathways.assessment import Verdict
from cds_service.pathways.metastasis.options import MetastasisCase


def outside(case: MetastasisCase) -> Verdict | None:
    if "metastasis" not in case.covariates:
        return Verdict("not-applicable", reasons=("The metastasis is followed with the breast or thyroid cancer.",))
    if not case.yes("metastasis", "suspected_spread"):
        return Verdict("not-applicable", reasons=("No diagnosis or scan in the chart leaves a metastasis open.",))
    if case.yes("hospice"):
        return Verdict("not-eligible", reasons=("The patient is in hospice or end-of-life care.",))
    return None
