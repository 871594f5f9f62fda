"""The results of the thyroid's needle biopsies, and where in the gland each was taken."""

from datetime import timedelta
from typing import NamedTuple

from mappers.chart import Chart
from mappers.clinical.sides import BOTH
from mappers.fact import Fact

CANCERS = ("papillary", "follicular", "oncocytic", "medullary", "anaplastic")
NONDIAGNOSTIC, BENIGN, ATYPIA, NEOPLASM, SUSPICIOUS, MALIGNANT = range(1, 7)  # the Bethesda categories
ONE_BIOPSY = timedelta(days=21)  # ours: between a biopsy's order, bill and report
_IN_THE_LABORATORY = timedelta(days=7)  # ours: one report may be dated by its sample, and another by its result
_FILED_LATE = timedelta(days=92)  # ours: a biopsy is seldom repeated sooner
# A Thy3 with no letter is taken as the more serious of the two.
_BY_THY = {"1": NONDIAGNOSTIC, "2": BENIGN, "3a": ATYPIA, "3": NEOPLASM, "4": SUSPICIOUS, "5": MALIGNANT}
_FINALITY = {"registered": -1, "partial": -1, "preliminary": -1, "amended": 1, "corrected": 1}


class Place(NamedTuple):
    """Which nodule a report means, as far as it says."""

    side: object = None
    pole: object = None
    number: object = None  # which the report gives to the nodule
    size_cm: object = None  # by which a biopsy may name its nodule

    @classmethod
    def of(cls, item: Fact) -> "Place":
        return cls(*map(item.states, ("side", "pole", "nodule_number", "size_cm")))

    def may_be(self, other: "Place") -> bool:
        """One nodule may be put in the isthmus or a lobe, and in the middle or at a pole, by different writers."""
        is_opposite = {self.side, other.side} == BOTH or {self.pole, other.pole} == {"upper", "lower"}
        return not is_opposite and len({self.number, other.number} - {None}) < 2

    def agrees_with(self, other: "Place") -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in zip(self, other, strict=True))

    def closeness(self, other: "Place") -> int:
        """How many parts both state alike."""
        return sum(own is not None and own == theirs for own, theirs in zip(self, other, strict=True))


class Sample(NamedTuple):
    """The result of one needle biopsy of the thyroid."""

    category: int  # Bethesda's, or its equivalent
    fact: Fact  # the finding, with its quote
    place: Place = Place()


def samples(chart: Chart) -> list[Sample]:
    """Each result once, oldest first, however many copies or versions of its report the chart has."""
    found: list[Sample] = []
    coded = chart.reports("thyroid_fna").where(lambda report: report.answers("thyroid_cancer"))
    for report in chart.read("thyroid-cytology", "thyroid-pathology") | coded:
        earlier = dict(enumerate(found))
        for sample in _samples_in(report):
            copied = next((at for at, each in earlier.items() if _is_version_of(sample, each)), None)
            if copied is None:
                found.append(sample)
            else:
                found[copied] = max(earlier.pop(copied), sample, key=_finality)
    return found


def _samples_in(report: Fact) -> list[Sample]:
    """Cancer in a neck node counts as a malignant one."""
    own = [sample for item in report.items if (sample := _sample(item))] or [*filter(None, [_sample(report)])]
    named = report.finding("histology") if report.states("histology") in CANCERS else None
    in_node = report.states("central_nodes_proven") or report.states("lateral_nodes_proven")
    if named and (in_node or report.states("specimen") == "biopsy"):
        return [*own, Sample(MALIGNANT, named)]
    return [*own, Sample(MALIGNANT, report)] if report.answers("thyroid_cancer") else own


def _sample(specimen: Fact) -> Sample | None:
    if stated := specimen.finding("bethesda"):
        return Sample(int(stated.stated or 0), stated, Place.of(specimen))
    if stated := specimen.finding("thy"):
        thy = str(stated.stated)
        return Sample(_BY_THY.get(thy) or _BY_THY[thy[0]], stated, Place.of(specimen))
    return None


def _finality(sample: Sample) -> int:
    return _FINALITY.get(sample.fact.status, 0)


def _is_version_of(later: Sample, earlier: Sample) -> bool:
    """Whether two reports tell of one sample. Only a more final version changes a result."""
    one, other = later.fact, earlier.fact
    if not later.place.agrees_with(earlier.place):
        return False
    is_revised = _finality(later) != _finality(earlier)
    if later.category != earlier.category:
        is_later_draft = _finality(later) < _finality(earlier) and one.best_date != other.best_date
        if not is_revised or is_later_draft or later.place != earlier.place or _may_be_two(one, other):
            return False
    if not (one.best_date and other.best_date):
        return later.category == earlier.category
    if not one.effective and later.category == earlier.category:  # it is dated only by its filing
        within = _FILED_LATE
    else:
        within = ONE_BIOPSY if is_revised or one.kind != other.kind else _IN_THE_LABORATORY
    return one.best_date.first - other.best_date.last <= within


def _may_be_two(later: Fact, earlier: Fact) -> bool:
    """Whether reports may be of two biopsies: by their numbers where those can be compared, or else by their days."""
    numbers = dict(earlier.identifiers)
    if alike := [numbers[system] == value for system, value in later.identifiers if system in numbers]:
        return not any(alike)
    one, other = later.effective, earlier.effective
    return bool(one and other and one.first - other.last > _IN_THE_LABORATORY)
