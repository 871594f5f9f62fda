"""The referral, and the care that answers it."""

from collections.abc import Iterator
from datetime import timedelta

from cds_service.pathways.assessment import Advice, Order
from cds_service.pathways.metastasis.options import MetastasisCase
from cds_service.pathways.rule import Rule, Step

REFERRAL = Rule(
    topic="metastasisReferral",
    action="referral",
    urgency="warning",
    instruction="Refer to oncology",
    grounds="distant metastasis{on}, with no oncology visit or treatment found since",
    reason="A metastasis needs an oncologist's assessment. If a cancer team elsewhere has this in hand, enter that.",
    plain="Your record shows a finding of cancer. A cancer specialist should see you soon to plan your care.",
    because=("metastasis", "oncology_care"),
    orders=(Order("referral_oncology", "Refer to oncology", "urgent"),),
    held_by=(Step("referred", "oncology referral", after_finding=True),),
    quiet_days=30,
    firm=True,
    open_finding=True,
)
SUSPECTED = REFERRAL.but(
    grounds="a scan{on} suggests metastasis or recurrence, with no oncology visit or treatment found since",
    reason="An oncologist should confirm it or rule it out. Check the report's words. If a cancer team elsewhere has "
    "this in hand, enter that.",
    plain="A scan shows a finding that could be cancer. A cancer specialist should see you soon to check it.",
    because=("suspected_spread", "oncology_care"),
)

_TYPED_LATE = timedelta(days=14)  # ours: a referral this long before an entry was for it
_UNDER_CARE_MONTHS = 3  # ours: a team that is seeing or treating the patient knows of it
_UNDATED = timedelta(days=365)  # ours: care this recent answers an entry that has no date


def referral(case: MetastasisCase) -> Iterator[Advice]:
    if case.is_recent("oncology_care", months=_UNDER_CARE_MONTHS):
        return
    if _is_unanswered(case, "metastasis"):
        yield _refer(case, REFERRAL, "metastasis")
    elif _is_unanswered(case, "suspected_spread"):
        yield _refer(
            case, SUSPECTED, "suspected_since" if _is_unanswered(case, "suspected_since") else "suspected_spread"
        )


def _is_unanswered(case: MetastasisCase, finding: str) -> bool:
    return case.yes(finding) and not case.since(case.day_of(finding, case.as_of - _UNDATED), "oncology_care")


def _refer(case: MetastasisCase, rule: Rule, finding: str) -> Advice:
    if (case.as_of - case.day_of(finding)).days > case.options.overdue_days:
        rule = rule.but(urgency="critical")
    return rule.advice(case, found=case.day_of(finding, case.as_of - _UNDATED) - _TYPED_LATE, on=case.on(finding))
