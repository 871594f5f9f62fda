"""The nodules that have had a needle biopsy, each with its own results."""

from collections.abc import Sequence
from itertools import groupby

from mappers.clinical.aspirates import ATYPIA, NONDIAGNOSTIC, ONE_BIOPSY, Place, Sample
from mappers.fact import Fact, Found
from mappers.thyroid_nodule.operations import lobes_of

Results = list[Sample]  # of one nodule, oldest first
Biopsy = tuple[Fact, Place]


def by_nodule(samples: Sequence[Sample], reports: Found) -> list[Results]:
    """A later sample joins the one nodule that it best repeats. `reports` are the scans and the cytology."""
    side_by_side = [{Place.of(item) for item in report.items} for report in reports if len(report.items) > 1]
    nodules: list[Results] = []
    for _, of_a_day in groupby(samples, lambda sample: sample.fact.best_date):
        free = nodules.copy()
        for sample in sorted(of_a_day, key=lambda each: each.place.count(None)):
            fitting = [each for each in free if _repeats(sample, each[-1], side_by_side)]
            if best := max(fitting, key=lambda each: sample.place.closeness(each[-1].place), default=None):
                free.remove(best)
                best.append(sample)
            else:
                nodules.append([sample])
    return nodules


def place_of(results: Results) -> Place:
    """From whichever report says most."""
    return min((sample.place for sample in reversed(results)), key=lambda place: place.count(None))


def unreported(biopsies: Found, samples: Sequence[Sample]) -> Found:
    """The biopsies that have no result to read, such as those done elsewhere."""
    days = {sample.fact.best_date for sample in samples}

    def has_result(biopsy: Fact) -> bool:
        if any(map(biopsy.finding, ("bethesda", "thy", "molecular"))):
            return True
        done = biopsy.best_date
        return any(done and day and done.first - ONE_BIOPSY <= day.first <= done.last + ONE_BIOPSY for day in days)

    return biopsies.where(lambda biopsy: not has_result(biopsy))


def biopsies(nodules: Sequence[Results], without_result: Found) -> list[Biopsy]:
    """The latest biopsy of each nodule.

    A day's procedure, bill and note are of one nodule, unless they name two sides or bill for another lesion.
    """
    found = [(results[-1].fact, place_of(results)) for results in nodules]
    for _, of_a_day in groupby(without_result, lambda biopsy: biopsy.best_date):
        records = Found(of_a_day, True)
        further = records.of("needle_biopsy_further_lesion")
        places = _places(records.where(lambda record: not record.is_a("needle_biopsy_further_lesion")))
        places += _places(further) if further and len(places) == 1 else []
        found += [(records[0], place) for place in places]
    return found


def is_later(fact: Fact, earlier: Fact) -> bool:
    return bool(fact.best_date and earlier.best_date and fact.best_date.first > earlier.best_date.last)


def _places(records: Found) -> list[Place]:
    return [Place(side) for side in sorted({side for each in records for side in lobes_of(each)})] or [Place()]


def _repeats(later: Sample, earlier: Sample, side_by_side: Sequence[set[Place]]) -> bool:
    """An inconclusive sample calls for a repeat. Any other is taken as repeated only where the reports show it."""
    here, there = later.place, earlier.place
    if not (is_later(later.fact, earlier.fact) and here.may_be(there)):
        return False
    is_moved = not here.agrees_with(Place(there.side, there.pole))
    if is_moved and any(_has(each, here) and _has(each, there) for each in side_by_side):
        return False
    may_be_copy = not later.fact.effective and later.category == earlier.category
    return earlier.category in (NONDIAGNOSTIC, ATYPIA) or here.closeness(there) > 1 or may_be_copy


def _has(places: set[Place], place: Place) -> bool:
    return any(each.side == place.side and place.pole in (None, each.pole) for each in places)
