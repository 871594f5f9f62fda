"""Follow-up after breast cancer, by the American Society of Clinical Oncology (ASCO)."""

from collections.abc import Iterator
from datetime import timedelta
from math import inf
from typing import NamedTuple

from cds_service.pathways.assessment import Advice, Estimate, Order, percent
from cds_service.pathways.breast_recurrence.eligibility import (
    history,
    is_metastatic,
    years_ago,
    years_since_diagnosis,
)
from cds_service.pathways.breast_recurrence.estimate import FiveYearRisk
from cds_service.pathways.breast_recurrence.options import BreastCase
from cds_service.pathways.rule import Rule, Step, fits
from mappers.dates import Span
from models.breast_recurrence.declaration import (
    MOST_YEARS_SINCE_DIAGNOSIS,
)

_ASCO = "ASCO (2013, and with the American Cancer Society in 2016)"
_CLOSE_YEARS = 5  # after this the guideline's visits are yearly, with no shorter end
_CLOSEST_YEARS = 3
_TUMOUR = ("tumor_size_cm", "positive_nodes", "grade", "er_positive")
_MAMMOGRAPHY_ENDS = 80  # an age, for a diagnosis over 15 years old
_BY_LIFE_EXPECTANCY = 75  # an age: Freedman and others for SIOG, 2021
_NICE_YEARS = 6  # from the diagnosis: the fifth yearly mammogram falls in the sixth year
_NHS_SCREENING = range(50, 71)  # ages
_TYPED_LATE = timedelta(days=14)  # ours: a referral or visit this long before an entry was for it
_UNDATED = timedelta(days=183)  # ours: care this recent answers a recurrence that has no date
_UNANSWERED = ", with no oncology visit or new treatment since"

REFERRAL = Rule(
    topic="breastReferral",
    action="referral",
    urgency="warning",
    instruction="Refer to oncology",
    grounds="{what} ({found_on}){unanswered}",
    reason="A recurrence or metastasis needs an oncologist's assessment. A renewed prescription is not new treatment.",
    plain="Your record shows a finding of cancer. A cancer specialist should see you soon to plan your care.",
    because=("recent_spread", "recurrences", "oncology_care"),
    orders=(Order("referral_oncology", "Refer to oncology", "urgent"),),
    held_by=(Step("referral_ordered", "oncology referral", after_finding=True),),
    quiet_days=30,
    firm=True,
    open_finding=True,
)


def referral(case: BreastCase) -> Iterator[Advice]:
    """For a recurrence or metastasis that no oncologist has taken up, however long ago it was found."""
    if case.yes("hospice") or case.is_recent("on_treatment", months=3):
        return
    if advice := _for_known_spread(case) or _for_suspected_spread(case):
        yield advice


def _for_suspected_spread(case: BreastCase) -> Advice | None:
    day = case.day_of("suspected_spread", undated=case.as_of - _UNDATED)
    if not case.yes("suspected_spread") or case.since(day, "oncology_care"):
        return None
    when = case["suspected_spread"].when
    if case.yes("suspected_since") and not case.since(first := case.day_of("suspected_since", day), "oncology_care"):
        day = first
    overdue = when and (case.as_of - day).days > case.options.overdue_days
    return REFERRAL.but(
        urgency="critical" if overdue else "warning",
        reason="A suspected recurrence or metastasis needs an oncologist to confirm it or rule it out.",
        plain="Your record shows a finding that could be cancer. A cancer specialist should see you soon to check it.",
        because=("suspected_spread", "oncology_care"),
    ).advice(
        case,
        found=day - _TYPED_LATE,
        what="suspected recurrence or metastasis",
        found_on=when or "undated",
        unanswered=_UNANSWERED,
    )


def _for_known_spread(case: BreastCase) -> Advice | None:
    if not (dates := _open_spread(case)):
        return None
    found = None if None in dates else max(filter(None, dates))
    day = min(found.last, case.as_of) if found else case.as_of - _UNDATED
    if case.since(day, "oncology_care"):
        return None
    what = "metastasis" if case.in_doubt("metastasis_is_breast") else "breast cancer recurrence"
    what = "metastatic breast cancer" if is_metastatic(case) else what
    what = "cancer recurrence or metastasis" if case.yes("lobular_in_situ") else what
    waited = case.as_of - case.day_of("waiting_since", undated=day if found else None)
    overdue = case.has_chart and waited.days > case.options.overdue_days
    unanswered = _UNANSWERED if case.has_chart else ", unless it has been treated"
    rule = REFERRAL.but(urgency="critical") if overdue else REFERRAL
    return rule.advice(case, found=day - _TYPED_LATE, what=what, found_on=found or "undated", unanswered=unanswered)


def _open_spread(case: BreastCase) -> list[Span | None]:
    """The dates of the recurrences and metastases that need an answer, whether from the chart or entered."""
    charted = case.yes("recent_spread") and not case.no("metastasis_is_breast")
    dates = [case["recent_spread"].when] if charted else []
    if case["recurrences"].entered or "recent_spread" not in case.covariates:
        is_another = case.yes("metastatic_at_diagnosis", "metastasis_is_breast")
        is_another |= case.in_doubt("metastasis_is_breast")
        dates = [*(dates if is_another else ()), *(Span.day(point.on) for point in case.points("recurrences"))]
    is_entered = case["metastatic_at_diagnosis"].entered or case["metastasis_is_breast"].entered or not case.has_chart
    return dates or ([None] if is_entered and is_metastatic(case) else [])


MAMMOGRAPHY = Rule(
    topic="breastMammography",
    action="surveillance",
    instruction="Order a mammogram{proviso}",
    grounds="due {often} after {after}{last}",
    reason="{source}",
    plain="After {after_plainly}, a mammogram (breast X-ray) is advised {often_plainly}.",
    because=("invasive", "years_since_diagnosis", "mammogram", "breast_remains"),
    orders=(Order("mammography", "Order mammography"),),
    held_by=(Step("mammogram_ordered", "mammogram"),),
    quiet_days=180,
    routine=True,
)


class _Wording(NamedTuple):
    source: str
    after: str = "breast cancer"
    after_plainly: str = "breast cancer"
    often: str = "yearly"
    often_plainly: str = "every year"


_AFTER_CANCER = _Wording(f"{_ASCO} advises yearly mammography of any remaining breast after breast cancer.")
_FOR_A_MAN = _Wording("ASCO (2020) advises a man to have a yearly mammogram of that side after a lumpectomy.")
_AFTER_LOBULAR = _Wording(
    "Lobular carcinoma in situ is usually watched by examination and imaging. The yearly interval is ours.",
    "lobular carcinoma in situ",
    "a breast change like yours, which is not cancer but raises its risk",
)
_NICE = "NICE advises yearly mammography for five years, or until NHS screening begins at 50 if that is later."
_IN_ENGLAND = _Wording(_NICE)
_BACK_IN_SCREENING = _Wording(
    f"{_NICE} Screening is then every three years, to 70.", often="every 3 years", often_plainly="every three years"
)
_WHEN_OLDER = " From 75, stop if life expectancy is under five years, and consider stopping if under ten (SIOG 2021)."


def mammography(case: BreastCase) -> Iterator[Advice]:
    words = _schedule(case)
    years = 3 if words is _BACK_IN_SCREENING else 1
    if not _has_mammograms(case) or case["mammogram"].value is None or case.is_recent("mammogram", years=years):
        return
    if words is _BACK_IN_SCREENING and case.bounds("age")[0] >= _NHS_SCREENING.stop:
        return
    proviso = " of the treated breast" if case.no("female") else ""
    if case.bounds("age")[0] >= _BY_LIFE_EXPECTANCY:
        words = words._replace(source=words.source + _WHEN_OLDER)
        proviso = " if life expectancy is over 5 years"
    if not case.yes("breast_remains"):
        proviso = ", if a breast remains"
    when = case["mammogram"].when
    last = f", and the last was {when}" if when else f", and none found in the last {12 * years} months"
    yield MAMMOGRAPHY.advice(case, proviso=proviso, last=last, **words._asdict())


def _schedule(case: BreastCase) -> _Wording:
    if case.no("female"):
        return _FOR_A_MAN
    if case.yes("lobular_in_situ"):
        return _AFTER_LOBULAR
    if case.options.region != "england":
        return _AFTER_CANCER
    is_screened = years_since_diagnosis(case)[0] >= _NICE_YEARS and case.bounds("age")[0] >= _NHS_SCREENING.start
    return _BACK_IN_SCREENING if is_screened else _IN_ENGLAND


def _has_mammograms(case: BreastCase) -> bool:
    """From a year after diagnosis, while a breast remains and finding a new cancer early could help."""
    least, most = years_since_diagnosis(case)
    age, long_ago = case.bounds("age")[0], most > MOST_YEARS_SINCE_DIAGNOSIS
    if age >= case.options.last_mammogram_age + 1 or (age >= _MAMMOGRAPHY_ENDS and long_ago) or case.yes("too_frail"):
        return False
    if is_metastatic(case) or case.no("breast_remains") or (case.no("female") and not case.yes("conserved")):
        return False
    return least >= 1 or (case.yes("history_only") and long_ago)


CLOSER_VISITS = Rule(
    topic="breastCloserVisits",
    action="surveillance",
    instruction="See her every {months} months",
    grounds="5-year risk of breast cancer recurrence or death is {risk}{treated}",
    reason=f"{_ASCO} advises a history and examination every 3–6 months in years 1–3, and every 6–12 months "
    "in years 4–5.{clock} A risk of {threshold} or more favours the short end; that threshold is not the guideline's.",
    plain="We suggest a check-up every {months} months. Tell us about any new symptom without waiting for it.",
    because=("invasive", "operated", *_TUMOUR, "recurrences"),
    orders=(Order("follow_up_visit", "Plan a breast cancer follow-up visit in {months} months"),),
    held_by=(Step("visit_planned", "follow-up visit"),),
    quiet_days=180,
)


def months_between_visits(case: BreastCase) -> int | None:
    """The short end of the guideline's interval, whose clock a recurrence restarts. None if nothing is to decide."""
    years = min([years_since_diagnosis(case)[0], *(years_ago(case, point.on) for point in history(case))])
    months = 3 if years <= _CLOSEST_YEARS else 6
    if years > _CLOSE_YEARS or case.yes("too_frail") or case.is_recent("on_treatment", "oncology_visit", months=months):
        return None
    return months


def closer_visits(case: BreastCase, months: int, risk: FiveYearRisk) -> Advice:
    """The figure on the card is one that reaches the threshold, with the treatment that it supposes."""
    threshold = case.options.high_risk
    shown, treated = risk.usual, risk.assumed and f", assuming {risk.assumed}"
    if risk.usual.bounds[0] < threshold:
        shown, treated = risk.unassumed, f" without {risk.assumed} (not confirmed)"
    if not fits(CLOSER_VISITS.summary(months=months, risk=_headline(shown), treated=treated)):
        treated = treated.replace(risk.assumed, "drug treatment")
    rule = CLOSER_VISITS if case.is_recent("visit_planned", months=months) else CLOSER_VISITS.but(held_by=())
    return rule.advice(
        case,
        months=months,
        risk=_headline(shown),
        treated=treated,
        clock=" Here the years count from the recurrence." if history(case) else "",
        threshold=percent(threshold),
    )


def _headline(estimate: Estimate) -> str:
    return f"at least {percent(estimate.bounds[0])}" if estimate.is_wide else estimate.shown


NEEDS_INPUT = Rule(
    topic="breastNeedsInput",
    instruction="Enter {questions}",
    grounds="needed to plan visits after breast cancer",
    reason="Whether she should be seen more often depends on facts that are still unknown. "
    "The pathology report or the oncologist's letter should have them.",
    plain="We need a few details of your breast cancer to work out how often to see you.",
    quiet_days=365,
)


def ask(case: BreastCase, missing: tuple[str, ...], of_the_tumour: bool = False) -> Iterator[Advice]:
    """A question, if its answer could change the visits that are being planned."""
    if (
        is_metastatic(case)
        or not months_between_visits(case)
        or case.yes("visit_planned")
        or not _is_worth_asking(case)
    ):
        return
    # Which unknowns decide can change with the date alone, and that must not end a quiet period.
    behind = dict.fromkeys((*_TUMOUR, *missing) if of_the_tumour else missing)
    yield NEEDS_INPUT.ask(case, missing, "invasive", *behind)


def _is_worth_asking(case: BreastCase) -> bool:
    """A settled survivor whose chart holds no pathology has no decision at hand, and the app still asks."""
    is_staged = any(case.bounds(name)[1] < inf for name in ("tumor_size_cm", "positive_nodes"))
    is_new = years_since_diagnosis(case)[1] < 1
    return is_staged or is_new or case.in_doubt("metastasis_is_breast") or not case.has_chart
