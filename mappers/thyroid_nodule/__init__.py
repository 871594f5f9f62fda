"""A chart's covariates for a thyroid nodule, its cytology, and a survivor's neck mass."""

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical import aspirates, life_expectancy, survivors, thyroid
from mappers.clinical.care import Care
from mappers.clinical.thyroid import BIOPSY, THYROID, THYROIDECTOMY, ULTRASOUND
from mappers.covariates import Covariates
from mappers.dates import YEAR, add_years
from mappers.fact import NOTHING, Found
from mappers.thyroid_nodule import cytology, sampled, scans
from mappers.thyroid_nodule.operations import Operations

QUERIES = frozenset({"procedures", "labs", "findings", "reports", "orders"})
REPORT_KINDS = ("thyroid-ultrasound", "thyroid-cytology", "thyroid-pathology")
ADULT_AGE = 18


def applies(chart: Chart) -> bool:
    """Any adult may have a report that nobody coded, so reports that have not come yet are waited for."""
    has_reports = chart.has_reports("thyroid-ultrasound", "thyroid-cytology")
    if has_reports or chart.conditions("thyroid_nodule", "neck_mass", "thyroid_cancer"):
        return True
    birth = chart.person.birth
    return has_reports is None and (not birth or add_years(birth.first, ADULT_AGE) <= chart.as_of)


def derive(chart: Chart) -> Covariates:
    samples, masses = chart.once(aspirates.samples), _survivors_mass(chart)
    if not (read := chart.read("thyroid-ultrasound")):
        read |= scans.quoted_in_diagnosis(chart)
    unread = chart.unread_reports("thyroid-cytology").of("thyroid_fna").where(lambda report: not report.findings)
    cancer = chart.once(thyroid.diagnoses)
    if not (samples or read or masses or unread or (cancer and chart.once(thyroid.biopsied))):
        return {}
    operations = chart.once(thyroid.operations)
    has_had_cancer = (
        cancer
        or chart.conditions("thyroid_cancer_history")
        or any(report.states("histology") in aspirates.CANCERS for report in operations)
    )
    if has_had_cancer and (treated := thyroid.treatment(chart, cancer)):
        return {"treated_cancer": covariates.recorded(treated, earliest=True)}

    care, biopsies = Care(chart, THYROID), thyroid.biopsies(chart)
    ultrasounds, biopsied = chart.once(thyroid.ultrasounds), chart.once(thyroid.biopsied)
    unreported, removals = sampled.unreported(biopsied, samples), Operations(operations, samples)
    nodules = sampled.by_nodule(samples, read | chart.read("thyroid-cytology"))
    return {
        "age": covariates.age(chart),
        **life_expectancy.derive(chart),
        "thyroid_cancer": covariates.recorded(cancer, earliest=True),
        "biopsied_cancer": covariates.recorded(cytology.led_to(cancer, unreported)),
        "surveillance": covariates.recorded(thyroid.surveillance(chart, cancer)),
        "neck_mass": covariates.recorded(masses, earliest=True),
        "unreported_biopsy": covariates.recorded(unreported),
        **cytology.derive(chart, nodules, unreported, removals, read),
        **scans.derive(read, sampled.biopsies(nodules, unreported), removals),
        **scans.nodes(read, removals, bool(masses)),
        "ultrasound": covariates.recorded(ultrasounds),
        "neck_imaging": covariates.recorded(care.done("neck_imaging")),
        "imaging_ordered": care.orders("neck_imaging").covariate(),
        "conclusive_scan": covariates.recorded(thyroid.conclusive_scans(chart)),
        "biopsy": covariates.recorded(biopsied),
        "unread_cytology": covariates.recorded(unread.where(lambda report: not removals.have_removed(report))),
        "specialist": covariates.recorded(thyroid.specialist_care(chart)),
        "ultrasound_ordered": care.orders(*ULTRASOUND, done_on=ultrasounds.last_date).covariate(),
        "biopsy_ordered": biopsies.orders(*BIOPSY, done_on=biopsied.last_date).covariate(),
        "molecular_ordered": care.orders("thyroid_molecular_test").covariate(),
        "referral_ordered": thyroid.referrals(chart).covariate(),
        "surgery_ordered": care.orders(*THYROIDECTOMY, done_on=operations.last_date).covariate(),
    }


def _survivors_mass(chart: Chart) -> Found:
    """The entries of the latest neck mass, if it came after a cancer in childhood and was not how that began."""
    masses = chart.conditions("neck_mass").active(chart.as_of)
    if not masses or not (history := survivors.history(chart)):
        return NOTHING
    if not history.is_certain and not (history.first.is_childhood_kind and history.first.is_past):
        return NOTHING
    if history.is_certain:
        masses = masses.possibly_since(min(history.first.by + YEAR, chart.as_of))
    return thyroid.latest_episode(masses)
