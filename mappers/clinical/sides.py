"""Which side of the body a fact is about."""

import re

from mappers.fact import Fact

Sides = frozenset[str]  # empty where the chart does not say

BOTH: Sides = frozenset({"left", "right"})
_IN_WORDS = re.compile(r"\b(?:(?P<left>left|lt)|(?P<right>right|rt)|(?P<bilateral>bilat\w*|both|double|b/l))\b")


def coded_sides(fact: Fact) -> Sides:
    """From its body site or a billing modifier."""
    if not fact.sites:
        return frozenset()
    return BOTH if fact.is_at("side_both") else frozenset([side for side in BOTH if fact.is_at(f"side_{side}")])


def written_sides(*names: str) -> Sides:
    """From the first of these that names any."""
    words = next(filter(None, (list(_IN_WORDS.finditer(name.lower())) for name in names)), [])
    return frozenset(side for word in words for side in named_sides(word.lastgroup))


def named_sides(side: object) -> Sides:
    return BOTH if side == "bilateral" else BOTH & {side}
