"""Open orders and referrals, the drafts of an order hook, and what a stool test was ordered for."""

import re

from mappers.clinical.bowel.record import RED_FLAGS, REFERRALS, RESULTS, TESTS, BowelRecord
from mappers.colorectal_referral.stool_rounds import Round
from mappers.covariates import Covariates
from mappers.dates import YEAR, Span
from mappers.fact import Fact

_PARTIAL = ("sigmoidoscopy", "ct_colonography")
_SYMPTOMATIC = (*RED_FLAGS, "anaemia_unspecified", "constipation", "diarrhoea")
_SYMPTOM = re.compile(
    r"loose (stool|motion)|diarrh|constipat|bowel habit|\bcibh\b|abdo\w* pain|bleed|weight loss|ana?emia|\bida\b",
    re.IGNORECASE,
)
_DENIED = re.compile(r"\b(no|not|denies|without)\b", re.IGNORECASE)
_SCREENING = re.compile(r"screen|\bbcsp\b", re.IGNORECASE)


def derive(record: BowelRecord, known: Covariates, colonoscopy: Span | None) -> Covariates:
    """`colonoscopy` is the last attempt at one, which spends the orders before it."""

    def last(*names: str) -> Span | None:
        return max((when for name in names if name in known and (when := known[name].when)), default=None)

    if record.care.has_no_orders("colonoscopy", *REFERRALS, *TESTS, *_PARTIAL):
        return {}
    derived = {}
    for name, concepts, done in (
        ("colonoscopy_ordered", ("colonoscopy",), colonoscopy),
        ("referred", REFERRALS, colonoscopy),
        ("stool_test_ordered", TESTS, last("stool_test")),
        ("examination_ordered", _PARTIAL, last(*_PARTIAL)),
    ):
        orders = record.care.orders(*concepts, done_on=done)
        if any((orders.drafts, orders.waiting, orders.lapsed)):
            derived["stool_test_drafted" if concepts is TESTS and orders.drafts else name] = orders.covariate()
    return derived


def for_symptoms(record: BowelRecord, test: Round) -> list[Fact]:
    return [fact for fact in _requests(record, test) if fact.is_about(*_SYMPTOMATIC) or _names_symptom(fact)]


def _names_symptom(order: Fact) -> bool:
    reason = order.reason or ""
    return bool(_SYMPTOM.search(reason)) and not (_SCREENING.search(reason) or _DENIED.search(reason))


def is_for_screening(record: BowelRecord, test: Round) -> bool:
    """By a screening programme's code, or by the wording of the test or its order."""
    facts = (*test.facts, *_requests(record, test))
    return any(fact.is_a(*RESULTS) or _SCREENING.search(f"{fact.label} {fact.reason}") for fact in facts)


def _requests(record: BowelRecord, test: Round) -> list[Fact]:
    """The order that a result points to, or else the last one before it."""
    orders: list[Fact] = []
    if requested := record.chart.orders(*TESTS):
        orders = [order for fact in test.facts for order in fact.based_on]
        if not orders and test.when:
            orders = requested.since(test.when.first - YEAR / 4).until(test.when.last)[-1:]
    return [*orders, *(fact for fact in test.facts if fact.kind == "Procedure")]
