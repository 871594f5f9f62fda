"""Which result of a needle biopsy is still open."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.aspirates import ATYPIA, BENIGN, NEOPLASM, NONDIAGNOSTIC, Place, Sample
from mappers.covariates import UNKNOWN, Covariate, Covariates
from mappers.fact import NOTHING, Fact, Found, in_order
from mappers.thyroid_nodule.findings import CATEGORIES
from mappers.thyroid_nodule.operations import Operations, lobes_of
from mappers.thyroid_nodule.sampled import Results, is_later, place_of

_BEFORE_DIAGNOSIS = timedelta(days=92)  # ours


def derive(
    chart: Chart, nodules: Sequence[Results], unreported: Found, operations: Operations, scans: Found
) -> Covariates:
    """For the nodule whose results most need action."""
    left = [[s for s in each if not operations.have_removed(s.fact, place_of(each).side)] for each in nodules]
    still_open = [kept for each in left if (kept := [s for s in each if not _is_cleared(s, each, scans)])]
    if not still_open:
        benign = in_order([sample.fact for each in left for sample in each if sample.category == BENIGN])
        return {"cytology": covariates.known("benign", benign[-1]) if benign else UNKNOWN}
    # The first of equals has waited longest.
    results, molecular = max(zip(still_open, _molecular(chart, still_open), strict=True), key=lambda each: _need(*each))
    worst, place = _worst(results), place_of(results)
    result = covariates.known(CATEGORIES[worst.category - 1], worst.fact)
    again = unreported.where(lambda biopsy: any(place.may_be(Place(side)) for side in lobes_of(biopsy) or [None]))
    return {
        "cytology": result,
        "open_cytology": replace(result, quote="") if worst.category > ATYPIA else UNKNOWN,
        "cytology_repeated": covariates.known(True, results[-1].fact) if results[1:] else covariates.NONE_RECORDED,
        "molecular": molecular,
        "unreported_biopsy": covariates.recorded(again),
    }


def led_to(cancer: Found, unreported: Found) -> Found:
    """The biopsies with no result to read that came just before a diagnosis, and so show it to be a new one."""
    if not (cancer and (day := cancer[0].best_date)):
        return NOTHING
    return unreported.since(day.first - _BEFORE_DIAGNOSIS).until(day.last)


def _worst(results: Results) -> Sample:
    return max(results, key=lambda sample: sample.category)


def _need(results: Results, molecular: Covariate) -> tuple[int, int]:
    """A molecular test raises or lowers any category but the last two."""
    category = _worst(results).category
    return (2 if category > NEOPLASM else {"suspicious": 1, "benign": -1}.get(str(molecular.value), 0)), category


def _is_cleared(sample: Sample, results: Results, scans: Found) -> bool:
    """A benign repeat clears atypia, and a scan that shows nothing of concern clears a sample with too few cells."""
    if sample.category > ATYPIA:
        return False
    if any(other.category == BENIGN for other in results[results.index(sample) :]):
        return True
    last = scans.latest
    if not last or not is_later(last, sample.fact):
        return False
    level = last.number("tirads") or last.number("u_score")
    return last.states("nodule") is False or (sample.category == NONDIAGNOSTIC and level in (1, 2))


def _molecular(chart: Chart, nodules: Sequence[Results]) -> list[Covariate]:
    """Each nodule's latest molecular test. One result is of one nodule: the likeliest of those that it may be of."""
    reports = chart.read("thyroid-cytology").where(lambda report: report.states("molecular"))
    tested: dict[int, Covariate] = {}
    for report in reports | chart.observations("thyroid_molecular_test", held_in=("findings",)):
        for test in [item for item in report.items if item.states("molecular")] or [report]:
            place = Place.of(test)
            ranked = [
                (place.closeness(place_of(each)), worst.category in (ATYPIA, NEOPLASM), at not in tested, -at)
                for at, each in enumerate(nodules)
                if place.may_be(place_of(each)) and not is_later((worst := _worst(each)).fact, test)
            ]
            if ranked:
                tested[-max(ranked)[-1]] = _result_of(test)
    return [tested.get(at, UNKNOWN) for at in range(len(nodules))]


def _result_of(test: Fact) -> Covariate:
    if test.states("molecular"):
        return covariates.from_report(test, "molecular")
    said = test.value.label.lower() if test.value else ""
    if test.says or said.startswith("suspicious"):
        return covariates.known("suspicious", test)
    if test.says is False or said.startswith("benign"):
        return covariates.known("benign", test)
    return covariates.unknown("its result could not be read", test)
