"""Odd charts, on which the shared reader must neither lose a finding nor close it."""

from base64 import b64encode
from datetime import date

import pytest

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assess import assess
from cds_service.pathways.case import Setup
from cds_service.pathways.settings import Settings
from mappers.chart import Chart
from mappers.clinical import common
from mappers.dates import Span
from mappers.reading.dating import day_done
from mappers.reading.reader import MOST_REPORTS
from mappers.reading.record import Record
from mappers.terminology.vocabulary import Vocabulary
from tests.charts import (
    TODAY,
    assessed,
    coded,
    condition,
    entries,
    observation,
    order,
    patient,
    procedure,
    record,
    report,
    resource,
    text_report,
)

BOWEL, DAY, LATER = "colorectal-referral", "2026-01-05", "2026-03-10"
POSITIVE = condition("stool_blood_positive", DAY)
FIT = observation("fit_qualitative", None, "result_positive", id="fit")
MODIFIED = [{"url": "urn:example:unknown", "valueBoolean": True}]
CLEAR = "Colonoscopy. The scope was advanced to the cecum. Bowel preparation was good. Impression: normal colon."
BIRADS_5 = "Diagnostic mammogram. Spiculated mass in the left breast. BI-RADS 5."


def chart(*resources):
    return Chart(record(patient(), *resources), TODAY)


def bowel(*resources):
    return assessed(BOWEL, patient(), *resources)


def is_referred(*resources):
    return "bowelPositiveTest" in [advice.topic for advice in bowel(*resources).advice]


def document(title, filed, text, **more):
    content = [{"attachment": {"contentType": "text/plain", "data": b64encode(text.encode()).decode()}}]
    elements = {"status": "current", "type": {"text": title}, "date": filed, "content": content}
    return resource("DocumentReference", **elements | more)


@pytest.mark.parametrize(
    ("name", "concept", "counts"),
    [
        ("Positive colorectal cancer screening using Cologuard test", "stool_blood_positive", True),
        ("Bowel cancer screening FIT positive", "stool_blood_positive", True),
        ("Bowel cancer screening FIT positive", "cancer", False),
        ("Abnormal mammogram on screening", "mammography_abnormal", True),
        ("Rectal bleeding, no pain", "rectal_bleeding", True),
        ("Breast lump, not tender", "breast_lump", True),
        ("Thyroid nodule, not yet biopsied", "thyroid_nodule", True),
        ("Thyroid nodule, family history of thyroid cancer", "thyroid_nodule", True),
        ("Thyroid nodule, family history of thyroid cancer", "cancer", False),
        ("Breast cancer not otherwise specified", "breast_cancer", True),
        ("Breast cancer, triple negative", "breast_cancer", True),
        ("Rectal bleeding - no", "rectal_bleeding", False),
        ("Rectal bleeding: not present", "rectal_bleeding", False),
        ("Rectal bleeding absent", "rectal_bleeding", False),
        ("Breast cancer in grandmother", "breast_cancer", False),
        ("Wife has breast cancer", "breast_cancer", False),
        ("Hospice declined", "hospice", False),
        ("Husband in hospice", "hospice", False),
    ],
)
def test_the_words_beside_a_diagnosis_take_it_back_only_if_they_are_about_it(name, concept, counts):
    assert bool(chart(condition({"text": name}, DAY)).conditions(concept)) is counts


@pytest.mark.parametrize("kind", [procedure, report])
@pytest.mark.parametrize("name", ["referral", "requested", "booked", "postponed", "cancelled", "not done", "no show"])
def test_a_step_that_its_name_says_never_happened_closes_nothing(kind, name):
    assert is_referred(POSITIVE, kind({"text": f"Colonoscopy {name}"}, LATER))


@pytest.mark.parametrize("name", ["Colonoscopy, no polyps", "Colonoscopy due to positive FIT"])
def test_a_step_still_counts_with_its_reason_or_result_in_its_name(name):
    assert not is_referred(POSITIVE, procedure({"text": name}, LATER))


@pytest.mark.parametrize("status", ["aborted", "Scheduled", "canceled", "suspended", "No Show", "pending", "xyz"])
def test_a_procedure_with_a_status_outside_fhir_closes_nothing(status):
    assert is_referred(POSITIVE, procedure("colonoscopy", LATER, status=status))
    assert not is_referred(POSITIVE, procedure("colonoscopy", LATER, status="Complete"))


def test_a_completed_order_for_a_day_to_come_is_in_hand_and_not_done():
    booked = order("colonoscopy", LATER, status="completed", occurrenceDateTime="2026-06-20")
    assert [advice.topic for advice in bowel(POSITIVE, booked).in_hand] == ["bowelPositiveTest"]


def test_a_plan_is_not_an_order():
    assert is_referred(POSITIVE, order("colonoscopy", str(TODAY), intent="plan"))


@pytest.mark.parametrize("sibling", [{"id": "no type"}, {"resourceType": "Specimen", "component": 3}, "words"])
def test_a_malformed_contained_resource_costs_its_holder_nothing(sibling):
    assert is_referred(report({"text": "Send-out"}, DAY, contained=[sibling, FIT]))
    assert chart(text_report("Mammogram", DAY, BIRADS_5, contained=[sibling])).read("mammography")


@pytest.mark.parametrize("fault", [{"modifierExtension": MODIFIED}, {"issued": "yesterday"}])
def test_a_result_in_an_unreadable_holder_is_named_and_not_dropped(fault):
    assert bowel(report({"text": "Send-out"}, DAY, contained=[FIT], **fault)).status == "incomplete"


@pytest.mark.parametrize("fault", [{"status": "entered-in-error"}, {"subject": {"reference": "Patient/other"}}])
def test_a_diagnosis_in_a_holder_that_does_not_count_does_not_count(fault):
    inner = observation("generic_diagnosis", None, "icd10|C50.9", subject=None)
    assert chart(report({"text": "Send-out"}, DAY, contained=[inner])).conditions("cancer").last_date
    assert not chart(report({"text": "Send-out"}, DAY, contained=[inner], **fault)).conditions("cancer")


def test_a_modifier_on_a_component_is_not_ignored():
    part = {"code": coded("fit_qualitative"), "modifierExtension": MODIFIED}
    negative, positive = (
        observation({"text": "Panel"}, DAY, component=[part | {"valueCodeableConcept": coded(result)}])
        for result in ("result_negative", "result_positive")
    )
    assert not chart(negative).observations("fit_qualitative")
    assert bowel(positive).status == "incomplete"


@pytest.mark.parametrize("fault", [{"modifierExtension": MODIFIED}, {"date": "last week"}, {"description": 3}])
def test_an_unreadable_document_closes_nothing_and_is_named(fault):
    assessment = bowel(POSITIVE, document("Colonoscopy", LATER, CLEAR, **fault))
    assert (assessment.actions, len(assessment.unread_reports)) == (["referral"], 1)


def test_an_old_study_that_was_filed_later_closes_nothing():
    assert not is_referred(POSITIVE, document("Colonoscopy", LATER, CLEAR))
    assert is_referred(POSITIVE, document("Colonoscopy", LATER, f"Date of procedure: 04/23/2019\n{CLEAR}"))


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("Exam date: 3 Apr 2019", "2019-04-03", "2019-04-03"),
        ("Collected: April 3, 2019", "2019-04-03", "2019-04-03"),
        ("Date of service 03/04/2019", "2019-03-04", "2019-04-03"),
        ("Date of service 03/02/2026", "2026-03-02", "2026-03-02"),
        ("Last colonoscopy date: 2015-01-01. Procedure date: 2019-04-03", "2019-04-03", "2019-04-03"),
    ],
)
def test_the_day_of_a_study_is_read_from_its_heading(text, first, last):
    assert day_done(text, Span.parse(LATER)) == Span(date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("title", ["Case Report", "Final Diagnosis", "Outside records", "Scan on 3/4/2026"])
def test_a_title_that_hides_its_kind_is_read(title):
    text = "Left breast, core biopsy: invasive ductal carcinoma, Nottingham grade 2."
    assert chart(text_report(title, DAY, text)).read("breast-pathology")


def test_vague_documents_do_not_push_out_a_titled_report_and_those_left_out_are_named():
    letters = [document("Scanned document", LATER, "Dear colleague") for _ in range(MOST_REPORTS + 1)]
    read = chart(text_report("Mammogram", DAY, BIRADS_5), *letters)
    assert [each.label for each in read.read("mammography")] == ["Mammogram"]
    assert [each.label for each in read.reports_not_read.values()] == ["Scanned document"]


@pytest.mark.parametrize(
    "over",
    [
        [condition("hospice", DAY, abatementDateTime=LATER)],
        [condition("hospice", DAY, clinicalStatus={"text": "resolved"})],
        [order("hospice", DAY, status="on-hold")],
        [observation("hospice_question", DAY, True), observation("hospice_question", LATER, False)],
        [resource("Encounter", status="Cancelled", type=[coded("hospice")], period={"start": DAY})],
    ],
)
def test_hospice_care_that_ended_or_never_began_hides_nothing(over):
    assert common.derive(chart(condition("hospice", DAY)))
    assert not common.derive(chart(*over))


def test_palliative_care_does_not_hide_a_question_about_an_open_finding():
    unclear = observation("fit_qualitative", LATER, {"text": "see note"})
    asked = [advice.topic for advice in bowel(unclear).advice if advice.open_finding]
    assert asked
    assert [advice.topic for advice in bowel(unclear, condition("icd10|Z51.5", DAY)).advice] == asked


def test_a_summary_says_when_part_of_the_chart_cannot_be_searched():
    vocabulary, pathway = Vocabulary(unsupported=frozenset({"procedures"})), PATHWAYS[BOWEL]
    whole = Record(vocabulary)
    whole.add_entries(entries([patient(), POSITIVE]))
    whole.take_as_whole()
    [assessment] = assess(whole, Settings({BOWEL: Setup(pathway.model.shipped, pathway.options())}, vocabulary), TODAY)
    assert assessment.advice[0].summary.endswith("(chart only partly searched)")


@pytest.mark.parametrize(
    ("amendment", "is_open"),
    [
        ("Addendum: the results were telephoned to the referring doctor on the same day.", True),
        ("Report signed.", True),
        ("", True),
        ("Diagnostic mammogram. A simple cyst in the left breast. BI-RADS 2.", False),
    ],
)
def test_an_amendment_replaces_only_what_it_corrects(amendment, is_open):
    number = [{"system": "urn:accession", "value": "M1"}]
    first = text_report("Mammogram", DAY, BIRADS_5, identifier=number)
    amended = text_report("Mammogram", DAY, amendment, identifier=number, status="amended")
    assert bool(assessed("breast-findings", patient(), first, amended).advice) is is_open


def test_surgical_history_is_not_dated_by_the_visit_that_took_it():
    visit = resource("Encounter", id="e", status="finished", period={"start": LATER})
    undated = procedure("colonoscopy", encounter={"reference": "Encounter/e"})
    assert not is_referred(POSITIVE, visit, undated)
    assert is_referred(POSITIVE, visit, undated | {"category": {"text": "Surgical History"}})


def test_a_long_ring_of_references_is_read():
    ring = [
        FIT | {"id": f"o{at}", "effectiveDateTime": DAY, "hasMember": [{"reference": f"Observation/o{(at + 1) % 600}"}]}
        for at in range(600)
    ]
    assert is_referred(*ring)


def test_an_unread_report_is_listed_though_no_pathway_applies():
    for unread in (
        document("Mammogram", "last week", BIRADS_5),
        document("Mammogram", DAY, "", content=[{"attachment": {"url": "Binary/b"}}]),
    ):
        assessment = assessed("breast-findings", patient(), unread)
        assert (assessment.status, len(assessment.unread_reports)) == ("not-applicable", 1)
