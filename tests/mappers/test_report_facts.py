"""Findings reach a chart from wherever an EHR keeps a report's text."""

from base64 import b64encode

import pytest

from mappers import covariates
from mappers.chart import Chart
from mappers.reading import reports
from mappers.reading.reader import Reader
from tests.charts import TODAY, observation, patient, record, report, resource, text_report

DAY, KIND = "2025-03-10", "breast-pathology"
TEXT = "Left breast, lumpectomy: invasive ductal carcinoma, Nottingham grade 2. Invasive carcinoma measures 21 mm."
TITLE = {"text": "SURGICAL PATHOLOGY"}


def encoded(text):
    return b64encode(text.encode()).decode()


BINARY = {"resourceType": "Binary", "id": "b", "contentType": "text/html", "data": encoded(f"<p>{TEXT}</p>")}
LINK = {"contentType": "text/html", "url": "Binary/b", "title": "Narrative"}
DOCUMENT = resource("DocumentReference", status="current", type=TITLE, date=DAY, content=[{"attachment": LINK}])
PART = observation("loinc|22637-3", DAY, id="dx", valueString=TEXT)
PLACES = {
    "inline": [text_report("Tissue exam", DAY, TEXT)],
    "conclusion": [report("cpt|88305", DAY) | {"conclusion": TEXT}],
    "narrative": [report("loinc|11526-1", DAY, text={"status": "generated", "div": f"<div>{TEXT}</div>"})],
    "a relative Binary": [report(TITLE, DAY, presentedForm=[LINK]), BINARY],
    "an absolute Binary": [
        report(TITLE, DAY, presentedForm=[LINK | {"url": "https://ehr.example/r4/Binary/b"}]),
        BINARY,
    ],
    "a result": [report(TITLE, DAY, result=[{"reference": "Observation/dx"}]), PART],
    "a contained result": [report(TITLE, DAY, result=[{"reference": "#dx"}], contained=[PART])],
    "a document": [DOCUMENT, BINARY],
    "a report and its document": [report(TITLE, DAY, presentedForm=[LINK]), DOCUMENT, BINARY],
    "no title": [text_report("", DAY, TEXT)],
}


def chart(*resources):
    return Chart(record(patient(), *resources), TODAY)


@pytest.mark.parametrize("place", PLACES)
def test_a_finding_is_a_fact_with_its_report_date_and_quote(place):
    [read] = chart(*PLACES[place]).read(KIND)
    size = covariates.from_report(read, "tumor_size_cm")
    assert (size.value, str(size.when), size.sources) == (2.1, "10 Mar 2025", (read.source,))
    assert "21 mm" in size.quote


@pytest.mark.parametrize(
    "resources",
    [
        [text_report("Pathology", DAY, TEXT, status="entered-in-error")],
        [text_report("Pathology", "2026-06-02", TEXT)],
        [text_report("Pathology", DAY, TEXT, subject={"reference": "Patient/other"})],
        [text_report("Progress note", DAY, TEXT)],
        [DOCUMENT | {"status": "superseded"}, BINARY],
    ],
)
def test_what_must_not_count_is_not_read(resources):
    assert not chart(*resources).read(KIND)


def test_a_corrected_report_replaces_the_first():
    number = [{"system": "urn:accession", "value": "S1"}]
    first = text_report("Pathology", DAY, TEXT, identifier=number)
    corrected = text_report("Pathology", DAY, TEXT.replace("grade 2", "grade 3"), identifier=number, status="corrected")
    assert [each.states("grade") for each in chart(first, corrected).read(KIND)] == [3]


def test_a_report_that_cannot_be_read_is_named_and_stops_nothing():
    read = chart(report(TITLE, DAY, presentedForm=[LINK]))
    assert not read.read(KIND) and not read.unread
    assert [(each.label, each.unread) for each in read.reports_not_read.values()] == [
        ("SURGICAL PATHOLOGY", "its attachment was not available")
    ]


def test_only_what_could_matter_and_is_lacking_is_fetched():
    def results(*named):
        return [{"reference": f"Observation/{id}", "display": name} for id, name in named]

    whole = record(
        patient(),
        report(TITLE, DAY, presentedForm=[LINK]),
        report({"text": "CT chest"}, DAY, presentedForm=[LINK | {"url": "Binary/ct"}]),
        report("fit_qualitative", DAY, result=results(("fit", "Result"), ("sodium", "Sodium"))),
        report("blood_count", DAY, result=results(("wbc", "WBC"))),
        observation("loinc|2951-2", DAY, 140, "mmol/L", id="sodium"),
    )
    assert Reader.of(whole).lacking_references([KIND], TODAY) == ["Binary/b", "Observation/fit"]
    assert Reader.of(whole).lacking_references(["mammography"], TODAY) == ["Observation/fit"]


def test_each_text_is_read_once(monkeypatch):
    texts, read_report = [], reports.read_report
    monkeypatch.setattr(reports, "read_report", lambda text, *more: texts.append(text) or read_report(text, *more))
    whole = record(patient(), *PLACES["a report and its document"])
    for kind in (KIND, KIND, "thyroid-pathology"):
        Chart(whole, TODAY).read(kind)
    assert len(texts) == 1


@pytest.mark.parametrize(("coded_on", "stands", "overruled"), [(DAY, 3.0, 2.1), ("2024-09-01", 2.1, 3.0)])
def test_a_coded_value_outranks_the_text_of_the_same_study_and_both_are_kept(coded_on, stands, overruled):
    read = chart(*PLACES["inline"], observation("tumour_size", coded_on, 3, "cm"))
    coded = covariates.measured(read.observations("tumour_size").latest, "length")
    size = covariates.prefer(coded, covariates.from_report(read.read(KIND).latest, "tumor_size_cm"))
    assert (size.value, size.overruled.value) == (stands, overruled)


def test_a_misspelt_kind_or_finding_is_an_error():
    read = chart(*PLACES["inline"])
    with pytest.raises(KeyError):
        read.read("breast-patology")
    with pytest.raises(KeyError):
        read.read(KIND)[0].states("gade")
