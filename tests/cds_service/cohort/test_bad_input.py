import gzip
import json

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cds_service.cohort import files
from tests.cds_service.cohort.exports import BOWEL, ndjson, positive_test, refusal, worklist, write_export
from tests.charts import observation


@given(st.lists(st.integers(0, 40), max_size=20), st.integers(1, 60), st.booleans())
def test_blocks_hold_each_line_once(lengths, block, ends_in_newline):
    content = b"\n".join(b"%d" % number + b"x" * length for number, length in enumerate(lengths))
    content += b"\n" * ends_in_newline
    memory = fsspec.filesystem("memory")
    memory.pipe_file("/blocks/a.ndjson", content)
    read = []
    for task in files.plan(files.list_export("memory://blocks"), block):
        for piece in task:
            with files.opened(memory, piece) as opened:
                read += [line for lines in opened.lines() for line in lines]
    assert read == content.splitlines(keepends=True)


def test_a_bad_line_deep_in_a_split_file_costs_only_its_patient(tmp_path):
    source = write_export(tmp_path / "e", [*positive_test("a"), *positive_test("b")])
    routine = ndjson([observation("loinc|0-0", "2020-01-01", 1, subject={"reference": "Patient/b"})])
    cut_off = b'{"resourceType": "Observation", "subject": {"reference": "Patient/a"}, "valueString": "SECRET\n'
    (source / "big.ndjson").write_bytes(routine * 1500 + cut_off + routine * 500 + b"SECRET\xff\n[]\n")
    assert len(files.plan(files.list_export(str(source / "big.ndjson")), 1 << 16)) > 4
    rows, said = worklist(source, tmp_path)
    assert (rows["a", BOWEL]["status"], rows["b", BOWEL]["status"]) == ("incomplete", "assessed")
    assert rows["a", BOWEL]["actions"] == "referral", "a positive test stands, whatever else was lost"
    assert "big.ndjson, line 1501: it is not valid JSON, and its patient is marked as incomplete" in said
    assert "big.ndjson, line 2002: it is not valid JSON, and its patient cannot be told" in said
    assert "big.ndjson, line 2003: it is not a FHIR R4 resource" in said
    assert "2 bad lines could not be traced" in said
    assert "SECRET" not in said + (tmp_path / "out.summary.html").read_text() + (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    "line",
    [
        b'{"resourceType": "Patient", "id": "a", "birthDate": "19',
        b'{"resourceType": "Patient", "id": "a", "birthDate": 1960}',
        b'{"resourceType": "Observation", "component": 3, "subject": {"reference": "Patient/a"}}',
        b'{"resourceType": "Observation", "code": "FIT", "subject": {"reference": "Patient/a"}}',
        b'{"resourceType": "Condition", "code": {"text": "x"}, "subject": "Patient/a"}',
        b'{"subject": {"reference": "Patient/a"}, "x": ' + b"[" * 100_000,
    ],
    ids=range(6),
)
def test_other_bad_lines(line, tmp_path):
    source = write_export(tmp_path / "e", positive_test("a"))
    (source / "bad.ndjson").write_bytes(line)
    rows, said = worklist(source, tmp_path)
    assert rows["a", BOWEL]["status"] == "incomplete"
    assert "bad.ndjson, line 1:" in said


def test_a_bad_first_line_does_not_hide_the_rest_whatever_the_name(tmp_path):
    source = write_export(tmp_path / "e", [])
    (source / "data").write_bytes(b'{"resourceType": "Patient", "id": "b",\n' + ndjson(positive_test("a")))
    rows, said = worklist(source, tmp_path)
    assert (rows["a", BOWEL]["actions"], rows["b", BOWEL]["status"]) == ("referral", "incomplete")
    assert "data, line 1:" in said


def test_a_cut_off_bundle_is_reported(tmp_path):
    source = write_export(tmp_path / "e", [])
    bundle = {"resourceType": "Bundle", "entry": [{"resource": each} for each in positive_test("a")]}
    (source / "a.json").write_text(json.dumps(bundle, indent=1)[:-30])
    rows, said = worklist(source, tmp_path)
    assert rows["a", BOWEL]["status"] == "incomplete"
    assert "a.json: it is not valid JSON" in said


def test_a_download_tools_log_is_passed_over(tmp_path):
    source = write_export(tmp_path / "e", positive_test("a"))
    (source / "log.ndjson").write_bytes(ndjson([{"eventId": "kickoff"}]))
    assert "Passed over 1 file with no FHIR JSON: log.ndjson" in worklist(source, tmp_path)[1]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (lambda: b'{"resourceType": "' + b"x" * (2 << 20), "longer than the 1 MB allowed"),
        (lambda: gzip.compress((b" " * (1 << 19) + b"\n") * 2) * 200, "unpacks to more than 300 times"),
        (lambda: gzip.compress(ndjson(positive_test("a")))[:-20], "cut-off gzip"),
    ],
)
def test_a_file_past_a_limit_is_refused(content, why, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LONGEST_LINE_MB", 1)
    source = write_export(tmp_path / "e", positive_test("a"))
    (source / "x.ndjson").write_bytes(content())
    assert why in refusal(source, tmp_path)


def test_a_source_with_nobody_in_it_is_an_error(tmp_path):
    assert "There is no folder" in refusal(tmp_path / "absent", tmp_path)
    assert "cannot be opened" in refusal("no-such-protocol://x", tmp_path)
    assert "holds no patient" in refusal(tmp_path, tmp_path)


def test_a_subject_given_by_record_number_finds_its_one_patient(tmp_path):
    def numbered(id, value, subject, system="urn:mrn", **more):
        person, result = positive_test(id)
        return person | {"identifier": [{"system": system, "value": value}]} | more, result | {"subject": subject}

    def number(value, **system):
        return {"identifier": {"value": value} | system}

    merge = [{"type": "replaced-by", "other": {"reference": "Patient/new"}}]
    resources = [
        *numbered("a", "1", number("1", system="urn:mrn")),
        numbered("elsewhere", "1", None, system="urn:other")[0],
        *numbered("b", "2", number("2")),
        *numbered("c", "3", {"reference": "Patient?identifier=urn%3Amrn%7C3"}),
        *numbered("old", "4", number("4", system="urn:mrn"), link=merge),
        numbered("new", "4", None)[0],
        *numbered("twin-1", "5", number("5", system="urn:mrn")),
        numbered("twin-2", "5", None)[0],
        *numbered("d", "6", number("d", system="urn:mrn")),
        *numbered("e", "7", number("7", system="urn:mrn"), system=None),
        numbered("beside-a", "1", None, system=None)[0],
    ]
    rows, said = worklist(write_export(tmp_path / "e", resources), tmp_path)
    bowel = {id: row for (id, model), row in rows.items() if model == BOWEL}
    assert {id for id, row in bowel.items() if "positive stool test" in row["advice"]} == {"a", "c", "new"}
    assert {id for id, row in bowel.items() if row["status"] == "incomplete"} == {"twin-1", "twin-2", "b", "e"}
    assert {id for id, _ in rows} <= {each["id"] for each in resources}
    for line in (2, 7):  # the number's true holder may be absent from the export
        assert (
            f"Observation.ndjson, line {line}: its subject is a record number, and it or the Patient gives no" in said
        )
    assert "Observation.ndjson, line 5: its subject is a record number that several Patients have" in said
    assert "Observation.ndjson, line 6: its subject is a record number that no Patient has" in said


@pytest.mark.parametrize(
    "subject",
    [
        {"reference": "Device?identifier=7"},
        {"type": "Group", "identifier": {"value": "7"}},
        {"identifier": {"value": "8"}},  # one patient's record number, and another's id
    ],
)
def test_a_number_that_may_be_anothers_puts_nothing_in_a_chart(subject, tmp_path):
    person, result = positive_test("a")
    person |= {"identifier": [{"system": "urn:mrn", "value": value} for value in "78"]}
    export = write_export(tmp_path / "e", [person, result | {"subject": subject}, positive_test("8")[0]])
    assert "positive stool test" not in worklist(export, tmp_path)[0]["a", BOWEL]["advice"]
