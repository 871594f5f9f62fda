"""Puts eligibility, the estimate and the rules together."""

from collections.abc import Sequence

from cds_service.pathways.assessment import Advice, Estimate, Verdict, those_that_hold
from cds_service.pathways.radioiodine_response import eligibility, rules
from cds_service.pathways.radioiodine_response.estimate import (
    Possibility,
    estimate_over,
    notes,
    possibilities,
)
from cds_service.pathways.radioiodine_response.options import RadioiodineCase
from cds_service.pathways.uncertainty import deciding
from mappers.covariates import Covariates
from mappers.dates import add_years
from mappers.radioiodine_response.disease import METASTASES
from mappers.radioiodine_response.thyroglobulin import usable


def refine(case: RadioiodineCase) -> Covariates:
    """Typed values follow the chart's rules on which thyroglobulins count."""
    if not any(case[name].entered or case[name].overruled for name in ("thyroglobulin", "courses")):
        return {}
    days = [course.on for course in case.points("courses")]
    return {"thyroglobulin": usable(case["thyroglobulin"], days, case.yes("thyrotropin_alfa"))}


def advise(case: RadioiodineCase) -> Verdict:
    metastatic = any(map(case.yes, METASTASES))
    if not (metastatic or case.points("courses") or case.yes("undated_course") or case["courses"].contradicted):
        return Verdict("not-applicable", reasons=("No distant metastasis or radioiodine is known.",))
    table = possibilities(case)
    least = table[0][0]
    verdict = _modelled(case, table)
    has_risen = least.risen and metastatic and not case.yes("antibodies")
    found = rules.risen(case, least.history.thyroglobulin) if has_risen else []
    if metastatic and not _refers(verdict.advice) and (sign := rules.sign_of_progression(case)):
        if verdict.status != "not-eligible" and (not found or least.band == "low"):
            verdict = Verdict("not-eligible", reasons=(f"The model cannot see what has come since: {sign.words}.",))
        found = found or rules.progressed(case, sign)
    found += _on_total(case, least)
    may_be_high = round(table[0][-1].total + _ordered(case), 6) > case.options.total_gbq_to_review
    if may_be_high and not verdict.missing and not _refers((*verdict.advice, *found)):
        found.append(rules.ask_for_total(case))
    verdict.advice = tuple(sorted((*verdict.advice, *found), key=lambda row: row.action != "referral"))
    if case.yes("hospice", "kinase_inhibitor") and not case.yes("on_order"):
        verdict.advice = tuple(row for row in verdict.advice if row.arranged)
    elif case.yes("on_order") and case["on_order"].sources:  # the next course is decided, so waiting is no advice
        verdict.advice = tuple(row for row in verdict.advice if not row.routine)
    elif not _under_treatment(case):
        verdict.advice = ()
        verdict.notes += ("No advice is given: no course was given in the last two years, and none is on order.",)
    return verdict


def _modelled(case: RadioiodineCase, table: list[list[Possibility]]) -> Verdict:
    every, least = [each for row in table for each in row], table[0][0]
    if reasons := eligibility.exclusions(case):
        return Verdict("not-eligible", reasons=reasons)
    if conflicts := [name for name in ("thyroglobulin", "courses") if case[name].contradicted]:
        return Verdict("needs-input", (rules.ask_to_correct(case, conflicts),), missing=tuple(conflicts))
    if all(each.shortfalls for each in every):
        return Verdict("not-eligible", reasons=min((each.shortfalls for each in reversed(every)), key=len))

    missing = list(eligibility.unsettled(case))
    estimable = all(each.posterior for each in every)
    if not least.readable:
        missing.append("thyroglobulin")
    decides = deciding({"unpaired_stimulated": table, "courses": table[0]}, [each.outcome for each in every])
    missing += those_that_hold(
        {
            "unpaired_stimulated": "unpaired_stimulated" in decides or (least.readable and not estimable),
            "courses": "courses" in decides,
        }
    )
    estimate = estimate_over(every) if estimable and not eligibility.unsettled(case) else None
    limits = notes(case, table) if estimate else ()
    if estimate and not missing:
        return Verdict("assessed", _by_band(case, every, estimate), estimate, notes=limits)
    if estimate and missing == ["courses"] and len({each.band for each in every}) == 1:
        rows = rules.ask_for_total(case), *_by_band(case, every, estimate)
    else:
        rows = (rules.ask(case, missing, any(each.outcome == "referral" or not each.readable for each in every)),)
    return Verdict("needs-input", rows, estimate, missing=tuple(missing), notes=limits)


def _by_band(case: RadioiodineCase, every: list[Possibility], estimate: Estimate) -> tuple[Advice, ...]:
    bands, least = {each.band for each in every}, every[0]
    if bands == {"high"} or ("high" in bands and not least.risen and not least.high_total):
        return tuple(rules.non_response(case, estimate, least.history.thyroglobulin, least.risen))
    if bands == {"between"}:
        return (rules.UNDECIDED.advice(case, risk=estimate.shown),)
    if bands == {"low"} and not any(each.risen for each in every):
        outlook = rules.outlook(case, least.posterior) if least.posterior and len(every) == 1 else ""
        return (rules.RESPONDING.advice(case, risk=estimate.shown, outlook=outlook),)
    return ()


def _on_total(case: RadioiodineCase, least: Possibility) -> list[Advice]:
    if least.high_total:
        return rules.high_total(case, with_draft=False)
    total = round(least.total + _ordered(case), 6)
    return rules.high_total(case, with_draft=True) if total > case.options.total_gbq_to_review else []


def _refers(advice: Sequence[Advice]) -> bool:
    return any(row.action == "referral" for row in advice)


def _ordered(case: RadioiodineCase) -> float:
    return case.number("draft_activity") or 0


def _under_treatment(case: RadioiodineCase) -> bool:
    since = add_years(case.as_of, -2)
    return case.yes("on_order") or any(course.on >= since for course in case.points("courses"))
