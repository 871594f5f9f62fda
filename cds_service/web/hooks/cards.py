"""Assessments as cards: https://cds-hooks.hl7.org/2.0/#card-attributes. No key is ever null or empty."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import uuid4

import msgspec

from cds_service.config.schema import Ehr
from cds_service.pathways import PATHWAYS
from cds_service.pathways.assessment import LONGEST_SUMMARY, Advice, Assessment, Order, each_order_once
from cds_service.pathways.case import AnySetup
from cds_service.pathways.organs import Contribution, all_advice
from cds_service.pathways.rule import shortened
from cds_service.presentation.resources import service_request
from cds_service.web.hooks.detail import advice_detail, escape, incomplete_detail

TOPIC_SYSTEM = "urn:oncocds:topic"
OVERRIDE_SYSTEM = "urn:oncocds:override-reason"
INCOMPLETE = "incomplete"
OVERRIDE_REASONS = {
    "done-elsewhere": "Already done or arranged elsewhere",
    "patient-declined": "Patient declined",
    "not-appropriate": "Not clinically appropriate",
    "chart-wrong": "The chart facts are wrong",
    "later": "Will address later",
}
_REASONS = [{"system": OVERRIDE_SYSTEM, "code": code, "display": text} for code, text in OVERRIDE_REASONS.items()]

_OUTPATIENT = [  # as in Epic's examples, whose ServiceRequests borrow this code system
    {"coding": [{"system": "http://terminology.hl7.org/CodeSystem/medicationrequest-category", "code": "outpatient"}]}
]

Card = dict[str, Any]


class Audience(msgspec.Struct, frozen=True):
    patient: str  # a reference
    ehr: Ehr
    can_order: bool
    app_url: str | None
    testing: bool


def advice_card(
    group: Sequence[Contribution], setups: Mapping[str, AnySetup], audience: Audience
) -> tuple[Card, dict[str, tuple[Order, Advice]]]:
    """The card for one organ, and the order and advice of each of its suggestions by uuid."""
    detail = advice_detail(group, advice := all_advice(group), setups)
    model = PATHWAYS[group[0].assessment.model].model
    card = _card(advice[0].summary, advice[0].urgency, advice[0].topic, model.title, detail, audience)
    card["overrideReasons"] = _REASONS
    offers, suggestions = {}, []
    for order, item in each_order_once(advice) if audience.can_order else ():
        if resource := _suggested(order, item, audience):
            action = {"type": "create", "description": order.label, "resource": resource}
            offers[uuid := str(uuid4())] = order, item
            suggestions.append({"label": order.label, "uuid": uuid, "actions": [action]})
    if suggestions:
        card |= {"suggestions": suggestions, "selectionBehavior": "any"}
    if audience.app_url:
        card["links"] = [_link(part.assessment, audience.app_url, titled=len(group) > 1) for part in group]
    return card, offers


def incomplete_card(assessments: Sequence[Assessment], audience: Audience) -> Card:
    """One card for all that could not be assessed, so that a failure is never taken for good news."""
    unread = sorted({what for assessment in assessments for what in assessment.unread})
    cause = f"could not read {', '.join(unread)}" if unread else "a fault stopped the assessment"
    detail = incomplete_detail(assessments)
    summary = f"Cancer checks incomplete, so review the chart yourself: {cause}"
    return _card(summary, "warning", INCOMPLETE, "Cancer risk and follow-up", detail, audience)


def name_others(card: Card, others: Sequence[Card]) -> None:
    """Adds to a card the summaries of those for which there is no room."""
    more = f" (and {len(others)} more)"
    if len(card["summary"]) + len(more) <= LONGEST_SUMMARY:
        card["summary"] += more
    lines = "\n".join(f"- {escape(other['summary'])}" for other in others)
    heading = "**Also for this patient.** Each gets a card once another is answered:"
    why, _, rest = card["detail"].partition("\n\n")
    card["detail"] = "\n\n".join((why, heading, lines, "---", rest))


def _card(summary: str, indicator: str, topic: str, title: str, detail: str, audience: Audience) -> Card:
    summary = f"TEST: {summary}" if audience.testing else summary
    return {
        "uuid": str(uuid4()),
        "summary": shortened(summary),
        "indicator": indicator,
        "detail": detail,
        "source": {"label": f"oncocds: {title}", "topic": {"system": TOPIC_SYSTEM, "code": topic}},
    }


def _link(assessment: Assessment, url: str, titled: bool) -> dict[str, str]:
    label = "Enter what is missing" if assessment.status == "needs-input" else "See the details"
    label += f": {PATHWAYS[assessment.model].model.title}" if titled else ""
    context = msgspec.json.encode({"model": assessment.model}).decode()
    return {"label": label, "url": url, "type": "smart", "appContext": context}


def _suggested(order: Order, advice: Advice, audience: Audience) -> dict[str, Any] | None:
    ehr = audience.ehr
    resource = service_request(order, advice, audience.patient, ehr.orders)
    if ehr.profile != "epic":
        return resource
    if order.concept not in ehr.orders:  # Epic orders only by a site's own key, so the button would do nothing
        return None
    return resource | {"category": _OUTPATIENT, "code": resource["code"] | {"coding": resource["code"]["coding"][:1]}}
