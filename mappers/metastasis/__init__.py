"""From a chart to a distant metastasis that no other pathway follows, and the oncology care that it has had."""

from mappers import covariates
from mappers.breast_recurrence.primary import primaries
from mappers.breast_recurrence.recurrences import Recurrences
from mappers.chart import Chart
from mappers.clinical import oncology
from mappers.clinical.breast import diagnoses as breast
from mappers.clinical.cancers import SPREAD, primary_sites
from mappers.clinical.care import Care, Purpose
from mappers.clinical.treated_thyroid import recurrence as thyroid
from mappers.covariates import Covariates
from mappers.fact import Found
from mappers.metastasis import scans
from mappers.queries import DRUGS
from mappers.thyroid_follow_up.treatment import treated
from models.inputs import Input

QUERIES = DRUGS | {"procedures", "orders", "reports", "findings"}
REPORT_KINDS = ("body-imaging",)
FINDINGS = (
    Input("metastasis", "Distant metastasis", "boolean", fhir="Condition: the first entry for the newest site"),
    Input(
        "suspected_spread",
        "Metastasis or recurrence suspected on a scan",
        "boolean",
        fhir="The text of the latest such CT, MRI, PET or bone scan",
    ),
    Input("suspected_since", "Earliest of several unanswered scans", "boolean", fhir="The same"),
    Input(
        "oncology_care",
        "Seen or treated by a cancer team",
        "boolean",
        fhir="Encounter, a completed referral, chemotherapy or radiotherapy",
        event=True,
    ),
    Input("referred", "Open referral to oncology", "boolean", fhir="ServiceRequest"),
)

_SPECIALISTS = ("referral_oncology", "referral_colorectal_urgent", "referral_any")


def applies(chart: Chart) -> bool:
    return bool(_metastases(chart) or scans.cancers(chart))


def derive(chart: Chart) -> Covariates:
    """It has no metastasis where the pathways of the breast or the thyroid take that for their cancer's."""
    coded = _metastases(chart)
    if coded and (_is_of_the_breast(chart) or _is_of_the_thyroid(chart)):
        return {}
    suspected = scans.open_scans(chart)
    found = {
        "metastasis": covariates.recorded(_newest(coded)),
        "suspected_spread": covariates.absent(suspected.complete),
    }
    if not (coded or suspected):
        return found
    organ = _primary_site(chart)
    care = Care(chart, Purpose(organ, ("cancer", "cancer_history", *SPREAD), r"metasta|cancer|carcinoma|malignan"))
    seen = care.done(*_SPECIALISTS) | chart.visits("referral_oncology", "referral_colorectal")
    cared_for = (seen | oncology.specialist_treatment(chart, organ)).where(lambda fact: fact.best_date)
    if suspected:
        found["suspected_spread"] = covariates.from_report(suspected.latest, "disease_suspected")
    if first := oncology.first_unanswered(suspected, cared_for.last_date):
        found["suspected_since"] = covariates.known(True, first)
    return found | {
        "oncology_care": covariates.recorded(Found(cared_for[-1:], cared_for.complete)),
        "referred": care.orders(*_SPECIALISTS).covariate(),
    }


def _primary_site(chart: Chart) -> str:
    """Empty where the chart names none or several, so that care for any cancer counts."""
    sites = {site for fact in chart.conditions("cancer", "cancer_history") for site in primary_sites(fact.concepts)}
    return sites.pop() if len(sites) == 1 else ""


def _metastases(chart: Chart) -> Found:
    return oncology.spread_entries(chart).active(chart.as_of)


def _newest(found: Found) -> Found:
    return Found(oncology.first_of_each(found.of(*oncology.DISTANT) or found)[-1:], found.complete)


def _is_of_the_breast(chart: Chart) -> bool:
    return bool(breast.diagnoses(chart)) and Recurrences(chart, primaries(chart)[-1]).has_spread


def _is_of_the_thyroid(chart: Chart) -> bool:
    has_spread = chart.once(thyroid.diagnoses) and chart.once(thyroid.metastases)
    return bool(has_spread) and chart.once(treated).value is not False
