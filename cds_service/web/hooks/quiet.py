"""Which advice is shown, and what an answer to its card keeps quiet."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assessment import Advice, Assessment
from cds_service.store.audit import Audit, Shown
from cds_service.store.feedback import CardOutcome
from cds_service.store.history import QuietPeriod
from mappers.covariates import UNKNOWN, Covariate

BRIEFLY_DAYS = 1  # long enough to sign an order, or to come back to a card
LATER = "later"  # the reason that defers a card, and does not dismiss it
_AT_AN_ORDER = "-order"
_ORDERS = ("ServiceRequest/", "MedicationRequest/")


def unanswered(assessment: Assessment, quiet: Sequence[QuietPeriod], ordering: bool) -> list[Advice]:
    """The advice that is not quiet, each without the orders that were accepted from it."""
    showing = []
    for advice in assessment.advice:
        if periods := [period for period in quiet if period.topic == advice.topic]:
            held = {period.facts for period in periods}
            keys = set(_keys(assessment, advice, periods, ordering))
            left = tuple(o for o in advice.orders if held.isdisjoint(_of_order(key, o.concept) for key in keys))
            if held & keys or (advice.orders and not left):
                continue
            advice = replace(advice, orders=left)
        showing.append(advice)
    return showing


def answerable(
    assessment: Assessment, advice: Advice, offered: Collection[str], ordering: bool, site_days: Mapping[str, int]
) -> Iterator[Shown]:
    """What an answer to this advice can quiet, for the audit record. `offered` has the card's orders, by concept."""
    days = site_days.get(advice.topic, advice.quiet_days)
    orders = tuple(order.concept for order in advice.orders if order.concept in offered)
    shown = Shown(advice.topic, _fingerprint(assessment, advice, advice.because), days, advice.open_finding, orders)
    if not ordering:
        yield shown
    elif advice.hooks == "both":
        yield replace(shown, facts=_apart_from_orders(assessment, advice))
        yield replace(shown, facts=shown.facts + _AT_AN_ORDER, quiet_days=min(days, BRIEFLY_DAYS))
    else:
        yield replace(shown, facts=shown.facts + _AT_AN_ORDER)


def quieted(card: Audit, answer: CardOutcome) -> Iterator[Shown]:
    """What this answer quiets, each with its days."""
    taken = {card.orders[uuid] for uuid in answer.suggestions if uuid in card.orders}
    # A record of release 0.1.0 has only the topic of each suggestion.
    passed_over = {topic for uuid, topic in card.suggestions.items() if uuid not in answer.suggestions}
    explained = answer.outcome == "overridden" and bool(answer.reason or answer.comment.strip())
    for item in card.shown if card.by_clinician else ():
        if answer.reason == LATER or (item.open_finding and not explained):
            item = replace(item, quiet_days=min(item.quiet_days, BRIEFLY_DAYS))
        if not answer.suggestions or (taken.issuperset(item.orders) and item.topic not in passed_over):
            yield item
        else:
            yield from (replace(item, facts=_of_order(item.facts, name)) for name in item.orders if name in taken)


def _keys(assessment: Assessment, advice: Advice, periods: Iterable[QuietPeriod], ordering: bool) -> Iterator[str]:
    """Each digest under which an answer would hold for the advice as it now stands.

    An answer given in the chart does not hold at an order, since placing the order is a new decision.
    """
    place = _AT_AN_ORDER if ordering else ""
    yield _fingerprint(assessment, advice, advice.because) + place
    if not ordering:
        yield _apart_from_orders(assessment, advice)
    for period in periods:
        if period.because is not None and period.as_of:  # from an earlier release, whose advice named other facts
            named = period.because.split()
            others = _facts(assessment, set(advice.because).difference(named)).values()
            if not any(fact.when and fact.when.first > period.as_of for fact in others):
                yield _fingerprint(assessment, advice, named) + place


def _apart_from_orders(assessment: Assessment, advice: Advice) -> str:
    """A digest that stays the same when a draft order is signed, and so gains a date or comes to count."""
    findings = [
        name
        for name, fact in _facts(assessment, advice.because).items()
        if fact.entered or not all(source.startswith(_ORDERS) for source in fact.sources)
    ]
    return f"{_fingerprint(assessment, advice, findings)}-signed"


def _fingerprint(assessment: Assessment, advice: Advice, names: Iterable[str]) -> str:
    """Changes when these facts do, or the advice's urgency, and not with the date alone. It is a stored format."""
    behind = [(name, fact.value, fact.low, fact.high, fact.when) for name, fact in _facts(assessment, names).items()]
    return blake2b(msgspec.json.encode((advice.urgency, behind)), digest_size=12).hexdigest()


def _facts(assessment: Assessment, names: Iterable[str]) -> dict[str, Covariate]:
    lasting = sorted(set(names).difference(PATHWAYS[assessment.model].drifting))
    return {name: assessment.inputs.get(name, UNKNOWN) for name in lasting}


def _of_order(facts: str, concept: str) -> str:
    return f"{facts} {concept}"
