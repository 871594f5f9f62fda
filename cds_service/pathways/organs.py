"""Gathers a patient's advice into one group for each organ, which is what one card shows."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assess import unsilenced
from cds_service.pathways.assessment import URGENCIES, Advice, Assessment, most_urgent_first

MOST_CARDS = 3  # at one chart opening


class Contribution(NamedTuple):
    """What one pathway brings to a card."""

    assessment: Assessment
    advice: Sequence[Advice]


def by_organ(
    assessments: Iterable[Assessment], to_show: Callable[[Assessment], Sequence[Advice]] = lambda item: item.advice
) -> list[list[Contribution]]:
    """For each organ with advice to show, its pathways, the most urgent first. A referral silences routine advice."""
    organs: dict[str, list[Assessment]] = {}
    for item in assessments:
        if item.advice or item.in_hand:
            organs.setdefault(PATHWAYS[item.model].organ or item.model, []).append(item)
    groups = []
    for together in organs.values():
        kept = {advice.topic for advice in unsilenced([a for item in together for a in (*item.advice, *item.in_hand)])}
        offered = (Contribution(item, [a for a in to_show(item) if a.topic in kept]) for item in together)
        groups.append(sorted((part for part in offered if part.advice), key=lambda part: precedence(part.advice)))
    return [group for group in groups if group]


def precedence(advice: Sequence[Advice]) -> tuple[int, bool, bool]:
    """Sorts the most urgent first, then what holds an open finding, and last what may only restate other advice."""
    return URGENCIES.index(advice[0].urgency), not any(item.open_finding for item in advice), advice[0].restates


def all_advice(group: Sequence[Contribution]) -> list[Advice]:
    """The most urgent first, with each finding said once."""

    def is_referred_beside(own: Contribution) -> bool:
        others = (item for part in group if part is not own for item in part.advice)
        return any(item.action == "referral" and item.open_finding and not item.restates for item in others)

    return most_urgent_first(
        [item for part in group for item in part.advice if not (item.restates and is_referred_beside(part))]
    )
