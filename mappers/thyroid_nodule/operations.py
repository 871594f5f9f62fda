"""Which nodules the operations on the thyroid have removed."""

from collections.abc import Sequence

from mappers.clinical.aspirates import BENIGN, ONE_BIOPSY, Sample
from mappers.clinical.sides import BOTH, Sides, coded_sides, named_sides, written_sides
from mappers.clinical.thyroid import is_total
from mappers.fact import Fact, Found


class Operations:
    def __init__(self, records: Found, samples: Sequence[Sample]) -> None:
        self._lobes = {each: _lobes_taken(each, records, samples) for each in records}

    def have_removed(self, finding: Fact, side: object = None) -> bool:
        """Whether one since the finding took out its side. An undated one counts only if it took the whole gland."""
        for operation, lobes in self._lobes.items():
            done, found = operation.best_date, finding.best_date
            is_since = done.last >= found.first if done and found else is_total(operation)
            if is_since and named_sides(side) <= lobes:
                return True
        return False


def lobes_of(procedure: Fact) -> Sides:
    """The lobes that the record of a biopsy or an operation names."""
    specimen = procedure.finding("operation")
    words = (procedure.label, *(site.label for site in procedure.body_sites), specimen.quote if specimen else "")
    return coded_sides(procedure) or written_sides(*words)


def _lobes_taken(operation: Fact, records: Found, samples: Sequence[Sample]) -> Sides:
    """With no side of its own, it has that of its other records, or for a lobectomy that of the worst cytology."""
    if is_total(operation):
        return BOTH
    alike = (each for each in records if _repeats(operation, each))
    if named := lobes_of(operation) or Sides().union(*map(lobes_of, alike)):
        return named
    done = operation.best_date
    if not (done and (operation.is_a("thyroidectomy_partial") or operation.states("operation"))):
        return BOTH
    before = [s for s in samples if s.category != BENIGN and s.fact.best_date and s.fact.best_date.first <= done.last]
    worst = max((each.category for each in before), default=0)
    sides = {named_sides(each.place.side) or BOTH for each in before if each.category == worst}
    if len(sides - {BOTH}) < 2:
        return Sides().union(*sides) or BOTH
    # Each lobe is as likely as the other, so neither is known to be out until there has been a second operation.
    is_second = any(each.best_date and done.first - each.best_date.last > ONE_BIOPSY for each in records)
    return BOTH if is_second and operation.kind == "Procedure" else Sides()


def _repeats(record: Fact, other: Fact) -> bool:
    """Whether it may tell of the other's operation, as its bill, its pathology or an entry in the history does."""
    if not (record.best_date and other.best_date):
        return False
    gap = record.best_date.first - other.best_date.last
    return gap >= -ONE_BIOPSY and (gap <= ONE_BIOPSY or record.kind == "Condition")
