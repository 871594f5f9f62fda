"""A new lump in someone who has had breast cancer, or any cancer in childhood."""

from datetime import date, timedelta

from mappers import covariates
from mappers.breast_findings.history import NEXT_DAY, History, any_since, side_of
from mappers.clinical import survivors
from mappers.clinical.breast.diagnoses import WORK_UP, may_be_same, sides
from mappers.clinical.sides import Sides
from mappers.covariates import Covariates
from mappers.fact import Fact

_ONE_LUMP = timedelta(days=184)  # ours: a lump that is entered again within this is the same one


def open_lump(history: History) -> Covariates:
    chart = history.chart
    noted = chart.observations("breast_lump", held_in=("findings",)).where(lambda fact: fact.affirms)
    lumps = chart.conditions("breast_lump").active(chart.as_of) | noted
    if not lumps or not (since := _survivor_since(history)):
        return {}
    first: dict[Sides, Fact] = {}
    last: dict[Sides, date] = {}
    for lump in lumps:
        side, day = sides(lump), history.day_of(lump)
        if side not in last or day - last[side] > _ONE_LUMP:
            first[side] = lump
        last[side] = day
    for side, lump in first.items():
        if (day := history.day_of(lump)) >= since and not _was_examined(history, lump, day, side):
            return {"lump": covariates.known(True, lump), "lump_side": side_of(side, lump)} | history.unreported_scan(
                day, side
            )
    return {"settled": covariates.known(True, lumps[-1])}


def _survivor_since(history: History) -> date | None:
    """The day from which a lump is not the one that the cancer began with."""
    if history.cancer:
        first = history.cancer[0]
        is_old = not first.best_date or first.is_a("breast_cancer_history")
        return date.min if is_old else history.day_of(first) + WORK_UP
    childhood = survivors.history(history.chart)
    return date.min if childhood and childhood.is_certain else None


def _was_examined(history: History, lump: Fact, day: date, side: Sides) -> bool:
    """By a scan with a result, a biopsy or a specialist. The visit at which it was found is no answer to it."""
    steps = history.biopsies | history.operations
    graded = (each.fact for each in history.results if may_be_same(each.sides, side))
    if not lump.best_date:
        return False
    return any_since(graded, day) or any_since(steps, day, side) or any_since(history.specialist, day + NEXT_DAY)
