"""Signs that a treated thyroid cancer has come back or spread, and who has acted on them."""

from datetime import date, timedelta

from msgspec.structs import replace

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical import aspirates, thyroid
from mappers.clinical.cancers import SPREAD, has_recurred, is_for_another_cancer, primary_sites
from mappers.clinical.care import Care
from mappers.clinical.common import event
from mappers.clinical.oncology import CODED_LATE, DISTANT, first_of_each, spread_entries, with_news
from mappers.clinical.scans import suspicious_scans
from mappers.clinical.staging import Staging
from mappers.clinical.treated_thyroid import courses, thyroglobulin
from mappers.covariates import Covariate, Covariates
from mappers.dates import YEAR
from mappers.fact import Fact, Found, in_order
from models.inputs import Input
from models.radioiodine_response.declaration import THYROGLOBULIN

REPORT_KINDS = ("thyroid-pathology", "thyroid-cytology", "thyroid-ultrasound", "radioiodine", "body-imaging")
_DISSECTION = ("central_neck_dissection", "neck_dissection_other")
_SUSPICIOUS = ("recurrence_suspected", "central_nodes_suspicious", "lateral_nodes_suspicious", "biopsy_recommended")
# These times are ours.
_CLEARED = timedelta(days=28)  # thyroglobulin from the gland itself is gone, and the wound's swelling too
_BEFORE_A_COURSE = 30  # days in which a value with no TSH may be a stimulated one


FINDINGS = (
    Input(
        "unstimulated_thyroglobulin",
        "Unstimulated thyroglobulin",
        "series",
        unit=THYROGLOBULIN.unit,
        plausible=THYROGLOBULIN.plausible,
        time_unit="months",
        fhir="Observation since the operation, with a TSH under 30 mIU/L or none",
        question="the Tg values that could not be read",
        least_days_apart=1,
    ),
    event("new_metastasis", "Distant metastasis", "Condition: the first entry for the newest site"),
    event("recurrence", "Recurrence or progression", "Condition, disease status, or a biopsy after the operation"),
    event("suspicious_imaging", "Disease suspected on CT, MRI or PET", "The reports since the operation"),
    event("suspicious_scan", "Suspicious neck ultrasound", "The latest report since the operation that says"),
    event("neck_mass", "Neck mass", "Condition since the operation"),
    event("neck_ultrasound", "Neck ultrasound", "Procedure or report"),
    event("benign_biopsy", "Benign biopsy of the neck", "Cytology report"),
    event("local_treatment", "Neck surgery or radiotherapy", "Procedure, or a pathology report"),
    event("seen", "Seen by the thyroid cancer team", "Encounter, a completed referral or radiotherapy"),
    Input("referred", "Referral already open", "boolean", fhir="ServiceRequest, to endocrinology or oncology"),
    Input("kinase_inhibitor", "On a kinase inhibitor", "boolean", fhir="A current prescription or medication history"),
    Input("on_order", "Radioiodine on order", "boolean", fhir="ServiceRequest, MedicationRequest or a draft order"),
)


def diagnoses(chart: Chart) -> Found:
    return chart.once(thyroid.diagnoses) | chart.conditions(*thyroid.THYROID_CANCER)


def pathology(chart: Chart) -> Found:
    """The reports that name a thyroid cancer."""
    return chart.read("thyroid-pathology").where(lambda report: report.states("histology") in aspirates.CANCERS)


def operations(chart: Chart) -> Found:
    """Those that may have been for this cancer. An entry in the history is dated only by its onset."""
    found = chart.once(thyroid.operations)
    return found.where(lambda fact: fact.kind != "Condition") or found


def operated_on(chart: Chart) -> date | None:
    """The day of the operation that ended the first treatment: a completion, or else the first."""
    dated = chart.once(operations).where(lambda fact: fact.effective and fact.kind != "Condition")
    first = next(iter(dated.where(thyroid.is_total) or dated), None)
    return first.effective.first if first and first.effective else None


def later_results(chart: Chart) -> tuple[list[thyroglobulin.Result], list[thyroglobulin.Result]]:
    """The unstimulated and the stimulated thyroglobulins that can show how the cancer has responded."""
    start = _healed(chart) or date.min
    days = [course.on for course in chart.once(courses.given) if course.on]
    unstimulated, stimulated = [], []
    for result in chart.once(thyroglobulin.results):
        if result.too_soon or result.on < start:
            continue
        if result.stimulated == "yes":
            stimulated.append(result)
        elif result.stimulated == "no" or not thyroglobulin.any_within(days, result.on, 0, _BEFORE_A_COURSE):
            unstimulated.append(result)
    return unstimulated, stimulated


def derive(chart: Chart) -> Covariates:
    care, cancer, dated = Care(chart, thyroid.THYROID), chart.once(diagnoses), _healed(chart)
    healed = dated or _treated_by(chart, cancer)
    lately = dated or healed - YEAR  # the history is often entered only at the visit that follows a finding
    surgery = chart.once(operations).where(lambda fact: fact.kind != "Condition") | care.done(*_DISSECTION)
    unstimulated, _ = chart.once(later_results)
    assumed = "a value with no TSH is taken as unstimulated" * any(each.tsh is None for each in unstimulated)
    cytology = chart.read("thyroid-cytology", since=healed)
    samples = [sample for sample in chart.once(aspirates.samples) if sample.fact.is_possibly_since(healed)]
    proven = [sample.fact for sample in samples if sample.category >= aspirates.SUSPICIOUS]
    benign = [sample.fact for sample in samples if sample.category == aspirates.BENIGN]
    for finding in (report.finding(f"{side}_nodes_proven") for report in cytology for side in ("central", "lateral")):
        if finding:
            (proven if finding.stated else benign).append(finding)
    seen = care.done(*thyroid.SPECIALISTS) | chart.visits(*thyroid.SPECIALISTS).where(thyroid.THYROID.covers)
    radiotherapy = care.done("radiotherapy").where(lambda fact: not fact.is_a(*courses.RADIOIODINE))
    spread = chart.once(metastases)
    masses = chart.conditions("neck_mass").active(chart.as_of).possibly_since(lately)
    return {
        "unstimulated_thyroglobulin": thyroglobulin.highest_each_day(unstimulated, assumed),
        "new_metastasis": _newest(spread, chart),
        "recurrence": covariates.recorded(_recurrences(chart, cancer, surgery) | Found(in_order(proven), True)),
        "suspicious_imaging": _suspicious_imaging(chart, healed, spread),
        "suspicious_scan": _suspicious_scan(chart, lately, healed),
        "neck_mass": covariates.recorded(thyroid.latest_episode(masses), earliest=True),
        "neck_ultrasound": covariates.recorded(chart.once(thyroid.ultrasounds).possibly_since(lately)),
        "benign_biopsy": covariates.recorded(Found(in_order(benign), cytology.complete)),
        "local_treatment": covariates.recorded(surgery | radiotherapy),
        "seen": covariates.recorded(seen | radiotherapy),
        "referred": care.orders(*thyroid.SPECIALISTS).covariate(),
        "kinase_inhibitor": covariates.recorded(
            chart.drugs("thyroid_kinase_inhibitor").where(lambda drug: _is_current(drug, chart.as_of))
        ),
    }


def _healed(chart: Chart) -> date | None:
    """From when a finding is one of follow-up, and no longer of the cancer before its treatment."""
    if day := chart.once(operated_on):
        return day + _CLEARED
    return next((course.on - _CLEARED for course in chart.once(courses.given) if course.on), None)


def _treated_by(chart: Chart, cancer: Found) -> date:
    """Where the treatment has no date, the first entry that shows it to be past."""
    entries = thyroid.treatment(chart, cancer)
    return min((fact.best_date.first for fact in entries if fact.best_date), default=date.min + 2 * YEAR)


def metastases(chart: Chart) -> Found:
    """Those that are this cancer's, each at its first entry."""
    found = spread_entries(chart)
    if not found:
        return found
    staging, rival = Staging(chart, "thyroid", chart.once(diagnoses)), _has_another_cancer(chart)
    own = found.where(lambda fact: not rival if (tied := staging.tied(fact)) is None else tied)
    return first_of_each(own.of(*DISTANT) or own)


def _has_another_cancer(chart: Chart) -> bool:
    others = chart.conditions("cancer").active(chart.as_of).where(lambda fact: not fact.is_a(*SPREAD))
    return any(primary_sites(fact.concepts) - {"thyroid"} for fact in others)


def _newest(found: Found, chart: Chart) -> Covariate:
    """One that has resolved still shows that the cancer once spread."""
    if found and not (active := found.active(chart.as_of)):
        return covariates.known(False, *reversed(found), note="it has resolved")
    return covariates.recorded(active if found else found)


def _recurrences(chart: Chart, cancer: Found, surgery: Found) -> Found:
    days = sorted(fact.best_date.first for fact in surgery if fact.best_date)

    def is_new(fact: Fact) -> bool:
        """Nodes that are coded in the months after an operation are those that it removed."""
        if not days:
            return all(each.is_a("thyroid_cancer_history") for each in cancer)
        day = fact.best_date and fact.best_date.last
        return bool(day and day > days[0] and not thyroglobulin.any_within(days, day, -CODED_LATE.days, 0))

    nodes = chart.conditions("lymph_node_metastasis").where(lambda f: not f.is_a("lymph_node_metastasis_axilla"))
    untied = chart.conditions("cancer_recurrence_any_site") | first_of_each(nodes).where(is_new)
    untied |= _progressing(chart)
    if untied:
        rival = _has_another_cancer(chart)
        untied = untied.where(
            lambda fact: "thyroid" in primary_sites(fact.about) or not (rival or is_for_another_cancer(fact, "thyroid"))
        )
    coded = first_of_each(chart.conditions("thyroid_cancer_local_recurrence"))
    relapsed = [replace(fact, best_date=fact.noted(chart.as_of)) for fact in cancer if has_recurred(fact)]
    found = untied | coded | first_of_each(Found(in_order(relapsed), True))
    return found.where(lambda fact: fact.kind != "Condition" or fact.is_active(chart.as_of))


def _progressing(chart: Chart) -> Found:
    """The latest disease status, if it is of progression."""
    statuses = chart.observations("cancer_disease_status")
    return statuses.where(lambda fact: fact is statuses[-1] and fact.answers("status_progressing"))


def _suspicious_imaging(chart: Chart, healed: date, spread: Found) -> Covariate:
    """The last scan to show progression, or with no diagnosis of spread, the last to tell of any more disease."""
    scans = suspicious_scans(chart, healed, pet_clears=False)  # ours: this cancer may take up no tracer
    if scans and _has_another_cancer(chart):
        scans = scans.where(
            lambda scan: (finding := scan.finding("disease_suspected")) and "thyroid" in finding.quote.lower()
        )
    if not spread and (news := with_news(scans).latest):
        return covariates.from_report(news, "progression" if news.states("progression") else "disease_suspected")
    grown = scans.where(lambda report: report.states("progression")).latest
    # A diagnosis that was entered since is the chart's record of the same finding.
    if grown and not (grown.best_date and spread.since(grown.best_date.first)):
        return covariates.from_report(grown, "progression")
    return covariates.absent(scans.complete)


def _suspicious_scan(chart: Chart, lately: date, healed: date) -> Covariate:
    """A later scan clears an earlier one only by saying so. Before `healed`, it must speak of recurrence."""
    reports = chart.read("thyroid-ultrasound", since=lately)
    for report in reversed(reports):
        names = _SUSPICIOUS if report.is_possibly_since(healed) else _SUSPICIOUS[:1]
        stated = [finding for name in names if (finding := report.finding(name))]
        if finding := next((each for each in stated if each.stated), None):
            return covariates.known(True, finding)
        if stated:
            return covariates.known(False, stated[0])
    return covariates.absent(reports.complete)


def _is_current(drug: Fact, as_of: date) -> bool:
    """A prescription is seldom closed, so it lapses after a year."""
    if drug.status in ("stopped", "on-hold", "unknown") or (drug.ended and drug.ended.last < as_of - _CLEARED):
        return False
    if drug.kind == "MedicationStatement" and drug.status == "active":
        return True
    lasts = _CLEARED * 3 if drug.status == "completed" else YEAR
    return bool(drug.best_date and drug.best_date.last >= as_of - lasts)
