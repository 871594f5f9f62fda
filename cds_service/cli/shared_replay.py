"""A stored card, computed again from its audit record alone."""

from collections.abc import Iterator
from typing import Any

import msgspec

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assess import conclude
from cds_service.pathways.assessment import Assessment, Verdict
from cds_service.pathways.case import Setup
from cds_service.store.cards import StoredCard
from cds_service.web.hooks.services import VIEW

TOLERANCE = 1.5e-6  # estimates are kept to six places, and another processor may round the last one the other way
_ON_A_CARD = ("topic", "action", "urgency", "summary", "reason", "because", "orders")
_COMPARED = Verdict.__struct_fields__


def recompute(card: StoredCard) -> Iterator[tuple[Assessment, Assessment]]:
    """Each assessment, and what today's code makes of that day's inputs, parameters and options.

    Raises ValueError if they no longer fit.
    """
    audit = card.audit
    for then, (parameter_file, options) in zip(audit.assessments, card.setups, strict=True):
        if (pathway := PATHWAYS.get(then.model)) is None:
            raise ValueError(f"this release has no model {then.model}")
        setup = Setup(pathway.model.decode(parameter_file), msgspec.convert(options, pathway.options))
        case = pathway.case(then.inputs, audit.as_of, setup)
        yield then, conclude(pathway, case, then.unread, audit.hook != VIEW, then.unsearched)


def differences(then: Assessment, now: Assessment) -> dict[str, tuple[Any, Any]]:
    """Each part of the verdict that changed, by name, as it was and as it is."""
    encode, plain = msgspec.json.encode, msgspec.json.decode
    parts = ((name, *(plain(encode(_shown(each, name))) for each in (then, now))) for name in _COMPARED)
    return {name: (was, is_now) for name, was, is_now in parts if not _agree(was, is_now)}


def _agree(was: Any, is_now: Any) -> bool:
    match was, is_now:
        case float(), float():
            return abs(was - is_now) <= TOLERANCE
        case dict(), dict():
            return was.keys() == is_now.keys() and all(_agree(was[key], is_now[key]) for key in was)
        case list(), list():
            return len(was) == len(is_now) and all(map(_agree, was, is_now))
    return bool(was == is_now)


def _shown(assessment: Assessment, part: str) -> object:
    """Advice is compared by what a card shows of it."""
    if part != "advice":
        return getattr(assessment, part)
    return [{field: getattr(advice, field) for field in _ON_A_CARD} for advice in assessment.advice]
