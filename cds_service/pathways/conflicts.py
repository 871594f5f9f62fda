"""Covariates that cannot all be true. The constraints are declared with the inputs."""

from collections.abc import Container, Sequence
from datetime import date
from operator import attrgetter
from typing import Any

from cds_service.pathways.case import AnyCase
from mappers.covariates import NONE_RECORDED, UNKNOWN, Covariate
from models.inputs import DAYS_IN_MONTH, DAYS_IN_YEAR, Conflict, Reading

EARLIEST_EVENT = date(1940, 1, 1)  # ours: a treatment or result that is dated before this has a slip in its date
_CONTRADICTED = attrgetter("contradicted")


def conflicts_in(case: AnyCase) -> list[Conflict]:
    def possible(name: str) -> Sequence[Any]:
        covariate = case[name]
        if isinstance(covariate.value, tuple):
            days = DAYS_IN_YEAR if case.declared[name].time_unit == "years" else DAYS_IN_MONTH
            points = case.points(name)
            return [[Reading((each.on - points[0].on).days / days, each.value or 0, each.mark) for each in points]]
        if covariate.value is not None:
            return [covariate.value] if covariate.state == "known" else []
        return case.bounds(name) if covariate.is_bounded else []

    found: list[Conflict] = []
    for name, covariate in case.covariates.items():
        if covariate is NONE_RECORDED or covariate is UNKNOWN or not (declared := case.declared.get(name)):
            continue
        if declared.constraints or declared.least_days_apart:
            found += declared.conflicts(case.declared, possible)
        if (covariate.entered or isinstance(covariate.value, tuple)) and _first_day(covariate) < EARLIEST_EVENT:
            found.append(Conflict((name,), f"“{declared.label}” cannot have a date before {EARLIEST_EVENT.year}"))
    return found


def _first_day(covariate: Covariate) -> date:
    """Of a series, or of an event that was entered."""
    if isinstance(covariate.value, tuple):
        return min((point.on for point in covariate.value), default=date.max)
    return (covariate.entered and covariate.entered.happened) or date.max


def without_conflicts(case: AnyCase, enterable: Container[str]) -> AnyCase:
    """Each input that is in doubt becomes unknown, with a note that says why.

    That is the one which declares the constraint, unless a clinician entered it over a chart fact that could be wrong.
    """
    doubted = {}
    for names, message in conflicts_in(case):
        name, other = names[0], names[-1]
        if case[name].entered and other in enterable and not case[other].entered:
            name = other
        stated = case[name]
        doubted[name] = Covariate(state="unknown", sources=stated.sources, note=message, contradicted=stated)
    return case.but(doubted)


def as_stated(case: AnyCase) -> AnyCase | None:
    """The case with its conflicts put back, or None if it had none."""
    if not any(map(_CONTRADICTED, case.covariates.values())):
        return None
    return case.but({name: each.contradicted for name, each in case.covariates.items() if each.contradicted})
