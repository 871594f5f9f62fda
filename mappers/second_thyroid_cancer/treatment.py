"""Treatment for the first cancer. It was long ago and often elsewhere, so silence leaves it unknown."""

from datetime import date

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.radiotherapy import NEAR_THYROID, NECK, courses, denials, entries, given_on, reached
from mappers.covariates import UNKNOWN, Covariate, Covariates
from mappers.fact import Found


def derive(chart: Chart, until: date) -> Covariates:
    """The model counts treatment begun by `until`. The guideline counts any that exposed the thyroid."""

    def in_time(found: Found) -> Found:
        return found.where(lambda fact: not (given := given_on(fact)) or given.first <= until)

    ever = entries(chart)
    radiotherapy = in_time(ever)
    mibg = chart.procedures("mibg_therapy") | chart.drugs_given("mibg_therapy")
    exposed = reached(ever, NEAR_THYROID)
    if exposed.value is False and reached(radiotherapy, NEAR_THYROID).value is None:
        exposed = UNKNOWN  # a later course elsewhere says nothing of the treatment in childhood
    return {
        "alkylating_agent": covariates.stated(in_time(chart.drugs_given("alkylating_agent")), earliest=True),
        "radiation": covariates.stated(radiotherapy, earliest=True) if ever else _denied(chart),
        "neck_radiation": reached(radiotherapy, NECK),
        "thyroid_dose_gy": _thyroid_dose(chart, radiotherapy),
        "thyroid_exposed": exposed,
        "mibg_therapy": covariates.stated(mibg, earliest=True),
    }


def _denied(chart: Chart) -> Covariate:
    return covariates.known(False, *said) if (said := denials(chart)) else UNKNOWN


def _thyroid_dose(chart: Chart, radiotherapy: Found) -> Covariate:
    """Copies and phases of a course repeat its dose, so doses are never added."""
    whole = courses(radiotherapy).where(lambda f: not (f.is_a("radiotherapy_phase") or f.is_part_of_another))
    doses = [
        (chart.vocabulary.units.convert(total, "dose"), course)
        for course in whole
        for site, totals in course.volumes
        if site and site.is_a("site_thyroid")
        for total in totals
    ]
    if not doses:
        return UNKNOWN
    dose, course = max(doses, key=lambda pair: pair[0].value or 0)
    for other in whole:
        shared = not set(course.identifiers).isdisjoint(other.identifiers)
        if not (other is course or shared or (other.effective and other.effective == course.effective)):
            return covariates.unknown("there was more than one course, so enter the total", course, other)
    return covariates.from_measure(dose, course)
