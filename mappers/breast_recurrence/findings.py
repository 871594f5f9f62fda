"""What eligibility and advice need to know, beside the model's inputs."""

from mappers.clinical.breast.imaging import MAMMOGRAM_FINDINGS
from mappers.clinical.common import AGE
from mappers.clinical.life_expectancy import TOO_FRAIL
from models.inputs import Input

FINDINGS = (
    AGE,
    TOO_FRAIL,
    Input(
        "female",
        "Female",
        "boolean",
        fhir="Birth sex, or else gender, or a code for the male breast",
        question="the patient's sex at birth",
    ),
    Input("invasive", "Invasive breast cancer", "boolean", fhir="Condition; no if only in situ, Tis or stage 0"),
    Input("history_only", "Recorded only as a past cancer", "boolean", fhir="A “history of” Condition"),
    Input("earlier_primary", "Earlier cancer in the other breast", "boolean", fhir="The side of each Condition"),
    Input("lobular_in_situ", "Lobular carcinoma in situ alone", "boolean", fhir="Condition"),
    Input("bilateral", "Invasive cancer in both breasts", "boolean", fhir="Pathology of the first year"),
    Input("later_cancer", "Later cancer, not coded as such", "boolean", fhir="Pathology after the first year"),
    Input(
        "neoadjuvant",
        "Treated before surgery",
        "boolean",
        fhir="Pathology, a yp stage, or drug treatment dated before the operation",
    ),
    Input("conserved", "Lumpectomy, with no mastectomy of that breast", "boolean", fhir="Procedure or pathology"),
    Input("operated", "Breast surgery", "boolean", fhir="Procedure; assumed a year after diagnosis"),
    Input(
        "metastatic_at_diagnosis",
        "Distant metastasis at diagnosis",
        "boolean",
        fhir="Condition, M1 or stage IV",
        question="whether the metastasis was there at diagnosis",
    ),
    Input("recent_spread", "Latest recurrence or metastasis", "boolean", fhir="Its first entry"),
    Input(
        "suspected_spread", "Suspected recurrence or metastasis", "boolean", fhir="A provisional Condition, or a scan"
    ),
    Input(
        "metastasis_is_breast",
        "The metastasis is from the breast cancer",
        "boolean",
        fhir="Asked only where the chart has another cancer, and ties the metastasis to neither",
        question="whether the metastasis is from the breast",
    ),
    Input(
        "oncology_care",
        "Latest oncology visit or treatment",
        "boolean",
        fhir="Visit, completed referral, Procedure or new drug",
        latest="Oncology visit or treatment",
    ),
    Input("suspected_since", "Earliest of several unanswered suspicions", "boolean", fhir="As for the latest"),
    Input("waiting_since", "Earliest of several unanswered recurrences", "boolean", fhir="Its first entry"),
    Input("oncology_visit", "Latest visit to oncology or a breast clinic", "boolean", fhir="Encounter or referral"),
    Input("on_treatment", "Latest chemotherapy, radiotherapy or targeted drug", "boolean", fhir="Procedure or drug"),
    Input("referral_ordered", "Oncology referral on order", "boolean", fhir="An open ServiceRequest"),
    *MAMMOGRAM_FINDINGS,
    Input("visit_planned", "Follow-up visit ordered", "boolean", fhir="An open ServiceRequest"),
)
