import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cds_service.pathways.assessment import LONGEST_SUMMARY
from cds_service.pathways.thyroid_follow_up import PATHWAY
from mappers.covariates import ClinicianEntry
from models.plot import Dots, Rule
from tests.charts import (
    TODAY,
    assessed,
    coded,
    condition,
    drug,
    example,
    observation,
    order,
    patient,
    procedure,
    resource,
    text_report,
)
from tests.mappers.test_radioiodine_response import antibody, dose, tg, tsh
from tests.outside import reference

CLEAR = "FINDINGS: Status post thyroidectomy. No suspicious lymph nodes.\nIMPRESSION: No evidence of recurrence."
SUSPICIOUS = (
    "FINDINGS: Status post thyroidectomy. A 1.4 cm left level III lymph node has microcalcifications.\n"
    "IMPRESSION: Suspicious left level III lymph node, concerning for recurrence."
)
UNCONFIRMED = {"verificationStatus": {"coding": [{"code": "unconfirmed"}]}}
DRAFT = [order("radioiodine_therapy", status="draft")]


def treated(
    year=2022, operation="thyroidectomy_total", radioiodine=True, cancer="papillary_thyroid_carcinoma", **person
):
    chart = [patient(**person), condition(cancer, f"{year}-01-10"), procedure(operation, f"{year}-02-01")]
    return chart + [dose(f"{year}-04-01", 3.7)] * radioiodine


def bloods(*values, last=2026, level=0.05, antibodies=True):
    """One each March, up to the year `last`."""
    results = []
    for year, value in enumerate(values, last - len(values) + 1):
        day = f"{year}-03-01"
        stated = observation("thyroglobulin", day, valueString=value) if isinstance(value, str) else tg(day, value)
        results += [stated, tsh(day, level), *[antibody(0.5, day, limit=4)] * antibodies]
    return results


def scan(on, text=CLEAR):
    return text_report("US NECK SOFT TISSUE", on, text)


def visit(on, name="Endocrinology clinic"):
    return resource("Encounter", status="finished", type=[{"text": name}], period={"start": on})


def assess(*resources, **more):
    return assessed(PATHWAY.id, *resources, **more)


def topics(*resources, **more):
    return [advice.topic.removeprefix("thyroid") for advice in assess(*resources, **more).advice]


def orders(*resources):
    return [each.concept for advice in assess(*resources).advice for each in advice.orders]


WELL = [*treated(), *bloods("<0.1", "<0.1"), scan("2025-03-01")]


@pytest.mark.parametrize(
    ("radioiodine", "level", "value", "category"),
    [
        (True, 0.05, 0.19, "excellent"),
        (True, 0.05, 0.2, "indeterminate"),
        (True, 0.05, 1, "indeterminate"),
        (True, 0.05, 1.1, "biochemically incomplete"),
        (True, 80, 0.9, "excellent"),
        (True, 80, 10, "indeterminate"),
        (True, 80, 10.1, "biochemically incomplete"),
        (False, 1, 2.4, "excellent"),
        (False, 1, 5, "indeterminate"),
        (False, 1, 5.1, "biochemically incomplete"),
    ],
)
def test_the_cut_offs_of_table_9(radioiodine, level, value, category):
    notes = assess(*treated(radioiodine=radioiodine), *bloods(value, level=level), scan("2026-03-01")).notes
    assert f"category: {category} (" in notes[0]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ([antibody(90, "2026-03-02", limit=40), antibody(60, "2026-04-02", limit=40)], "category: indeterminate"),
        ([antibody(90, "2026-03-02", limit=40)], "category: biochemically incomplete"),
        ([condition("lung_metastasis", "2026-04-01")], "category: structurally incomplete"),
        ([scan("2026-04-01", SUSPICIOUS)], "cannot be given"),
        ([condition("neck_mass", "2026-04-01")], "cannot be given"),
        ([tg("2026-04-01", 900, "pmol/L")], "cannot be given"),
    ],
)
def test_a_worse_finding_is_never_called_excellent(more, words):
    assert "category: excellent" in assess(*WELL).notes[0] and not assess(*WELL).advice
    assert words in assess(*WELL, *more).notes[0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["<0.1", 0.8, 3.1], ["ThyroglobulinRising"]),
        ([2, 3], ["ThyroglobulinRising"]),
        ([2, 2.9], ["ThyroglobulinRaised"]),
        (["<0.1", 0.4], ["ThyroglobulinRaised"]),
        (["<0.1", 0.3], []),
        ([0.3, 0.8, 0.5], []),
        ([0.3, "<1"], []),
    ],
)
def test_which_rises_count(values, expected):
    assert topics(*treated(), *bloods(*values), scan("2024-03-01")) == expected


def test_a_rise_is_scanned_then_imaged_and_is_referred_until_the_team_has_it():
    rising = [*treated(), *bloods(0.5, 6)]
    assert orders(*rising) == ["referral_endocrine", "neck_ultrasound"]
    assert orders(*rising, scan("2026-04-01")) == ["referral_endocrine", "cross_sectional_imaging"]
    assert orders(*rising, scan("2026-04-01"), procedure({"text": "PET/CT"}, "2026-04-20")) == ["referral_endocrine"]
    assert orders(*rising, visit("2026-04-01")) == ["neck_ultrasound"]
    assert orders(*rising, scan("2026-04-01"), visit("2026-04-10")) == []
    assert orders(*rising, scan("2026-04-01"), visit("2026-02-10")) != []
    assert topics(*rising, procedure("central_neck_dissection", "2026-04-10")) == []
    assert assess(*rising, as_of=TODAY.replace(year=2031)).actions == ["referral"]


def test_a_high_steady_value_needs_more_than_an_ultrasound():
    high = [*treated(), *bloods(40, 42), scan("2026-03-10")]
    assert orders(*high) == ["referral_endocrine", "cross_sectional_imaging"]
    assert orders(*high, procedure("cross_sectional_imaging", "2025-04-01")) == []


def test_stimulated_values_are_compared_only_with_their_like():
    assert topics(*treated(), *bloods(0.1, last=2025), *bloods(0.9, level=90), scan("2025-03-01")) == []


def test_a_value_before_the_operation_or_after_a_lobectomy_is_no_finding():
    assert topics(patient(), *treated(2026)[1:], tg("2025-06-01", 20), tg("2026-01-20", 300)) == []
    lobe = treated(operation="thyroidectomy_partial", radioiodine=False)
    assert topics(*lobe, *bloods(9, 16), scan("2025-03-01")) == []


@pytest.mark.parametrize(("size", "expected"), [(1.4, ["SuspiciousScan"]), (0.4, [])])
def test_a_nodule_in_the_other_lobe_follows_ti_rads(size, expected):
    text = f"FINDINGS: Prior left lobectomy. Right thyroid nodule, {size} cm, TI-RADS 5. No suspicious lymph nodes."
    assert topics(*treated(operation="thyroidectomy_partial", radioiodine=False), scan("2026-03-01", text)) == expected


def test_the_extent_of_the_operation_is_asked_for_only_where_it_decides():
    unknown = treated(operation="snomed|13619001", radioiodine=False)
    assert assess(*unknown, *bloods(12), scan("2024-03-01")).missing == ("operation",)
    assert topics(*unknown, *bloods(0.2), scan("2024-03-01")) == []
    entry = ClinicianEntry(PATHWAY.id, "operation", "total", "Dr A", datetime(2026, 6, 1, tzinfo=UTC), TODAY)
    assert topics(*unknown, *bloods(12), scan("2024-03-01"), entered=[entry]) == ["ThyroglobulinHigh"]


def test_the_doubling_time_needs_four_suppressed_values_and_no_antibodies():
    def doubling(*results):
        return [note for note in assess(*treated(), *results).notes if "doubles" in note]

    assert doubling(*bloods(1, 1.5, 2.25, 3.375)) == [
        "Thyroglobulin doubles in about 21 months (Miyauchi's band: 1 to 3 years)."
    ]
    assert not doubling(*bloods(2, 4, 8)) and not doubling(*bloods(1, 2, 4, 8, level=1))
    assert not doubling(*bloods(1, 2, 4, 8), antibody(90, "2026-03-02", limit=40))


@pytest.mark.parametrize("cancer", ["snomed|255028004", "snomed|423158009", "snomed|255032005", "icd10|Z85.850"])
@pytest.mark.parametrize(
    ("finding", "topic"),
    [
        (condition("bone_metastasis", "2026-04-01"), "Metastasis"),
        (condition("lung_metastasis", "2026-04-01", **UNCONFIRMED), "Metastasis"),
        (condition("icd10|C77.0", "2026-04-01"), "Recurrence"),
        (condition({"text": "Recurrent thyroid cancer"}, "2026-04-01"), "Recurrence"),
        (condition("icd10|R22.1", "2026-04-01"), "NeckMass"),
        (scan("2026-04-01", SUSPICIOUS), "SuspiciousScan"),
    ],
)
def test_new_disease_is_referred_in_any_histology(cancer, finding, topic):
    chart = [*treated(cancer=cancer), *bloods("<0.1"), finding]
    assert topics(*chart) == [topic]
    referred = assess(*chart, order("referral_endocrine", "2026-04-05"))
    assert not referred.advice and referred.in_hand
    assert not topics(*chart, condition("hospice", "2026-05-01"))


def test_a_scan_on_order_leaves_the_referral_for_a_rising_thyroglobulin():
    chart = [*treated(), *bloods(4, 30, 120)]
    (before,), (after,) = assess(*chart).advice, assess(*chart, order("neck_ultrasound", "2026-05-20")).advice
    assert [each.concept for each in before.orders] == ["referral_endocrine", "neck_ultrasound"]
    assert [each.concept for each in after.orders] == ["referral_endocrine"]
    assert after.instruction == "Refer to the thyroid cancer team"


@pytest.mark.parametrize(
    ("finding", "topic"),
    [
        (condition("neck_mass", "2026-04-01"), "NeckMass"),
        (condition("icd10|C77.0", "2026-05-01"), "Recurrence"),
        (scan("2026-04-01", SUSPICIOUS), "SuspiciousScan"),
    ],
)
def test_a_history_code_alone_is_enough_for_a_finding_to_count(finding, topic):
    history = patient(), condition("thyroid_cancer_history", recordedDate="2026-05-01")
    assert topics(*history, finding) == [topic]
    assert topics(*history, condition("neck_mass", "2011-01-01")) == []


def test_an_untreated_metastasis_grows_more_urgent_and_a_treated_one_is_quiet():
    urgencies = [
        assess(*WELL, condition("lung_metastasis", on)).advice[0].urgency for on in ("2026-04-01", "2025-04-01")
    ]
    assert urgencies == ["warning", "critical"]
    entered_again = [condition("lung_metastasis", on) for on in ("2022-04-09", "2026-04-01")]
    assert topics(*WELL, *entered_again) == topics(*WELL, condition("icd10|C77.0", "2022-03-01")) == []
    assert topics(*WELL, condition("breast_cancer", "2025-01-01"), condition("bone_metastasis", "2026-04-01")) == []


def test_a_neck_finding_is_closed_only_by_what_answers_it():
    mass, suspicious = condition("neck_mass", "2026-03-01"), scan("2026-03-10", SUSPICIOUS)
    benign, malignant = (
        text_report(
            "FNA cytology", "2026-04-01", f"DIAGNOSIS:\nLymph node, left level III, fine needle aspiration: {says}"
        )
        for says in ("Negative for malignant cells.", "Positive for metastatic papillary thyroid carcinoma.")
    )
    assert topics(*WELL, mass, scan("2026-03-10")) == []
    assert assess(*WELL, mass, scan("2026-03-10", "See the images.")).advice[0].instruction.startswith("Check")
    assert topics(*WELL, mass, suspicious) == ["SuspiciousScan"]
    assert topics(*WELL, suspicious, procedure("neck_ultrasound", "2026-05-01")) == ["SuspiciousScan"]
    assert topics(*WELL, suspicious, benign) == []
    assert topics(*WELL, suspicious, malignant) == ["Recurrence"]
    assert topics(*WELL, scan("2022-01-05", SUSPICIOUS)) == []


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        (treated(2026, radioiodine=False), ["ThyroglobulinDue"]),
        (treated(2024), ["ThyroglobulinDue", "UltrasoundDue"]),
        ([*treated(), *bloods("<0.1", last=2025), scan("2024-03-01")], []),
        ([*treated(), *bloods(0.5, last=2025), scan("2024-03-01")], ["ThyroglobulinDue"]),
        ([*treated(), *bloods("<0.1"), scan("2023-03-01")], ["UltrasoundDue"]),
        ([*treated(2020), *bloods("<0.1"), scan("2021-03-01")], []),
        ([*treated(2017), *bloods("<0.1", last=2024)], ["ThyroglobulinDue"]),
        ([*treated(2012), *bloods("<0.1", last=2022)], []),
        ([*treated(2012), *bloods("<0.1", last=2022), observation("tnm_t", "2012-02-01", "t4")], ["ThyroglobulinDue"]),
        (treated(2001), []),
        (treated(2023, "thyroidectomy_partial", False), ["UltrasoundDue"]),
        (treated(2015, "thyroidectomy_partial", False), []),
        ([patient(), condition("thyroid_cancer_history", recordedDate="2024-01-01")], []),
        ([*treated(2024), condition("hospice_or_palliative", "2026-01-01")], []),
        (treated(2024, cancer="snomed|255032005"), []),
    ],
)
def test_what_is_due_and_when_it_stops(chart, expected):
    assert topics(*chart) == expected


def test_the_page_says_when_tests_may_stop():
    assert "may stop" in assess(*treated(2012), *bloods("<0.1", last=2022)).notes[-1]
    assert "may stop" not in repr(assess(*treated(2012), *bloods("<0.1", last=2022), years_to_stop=15).notes)


def test_a_cancer_before_treatment_is_left_alone_and_one_in_pathology_alone_is_followed():
    assert assess(patient(), condition("thyroid_cancer", "2026-01-01")).status == "not-applicable"
    text = "FINAL DIAGNOSIS:\nThyroid, total thyroidectomy: Papillary thyroid carcinoma, 2.1 cm."
    assert topics(patient(), text_report("Surgical pathology", "2026-01-10", text)) == ["ThyroglobulinDue"]


def hcg(on, value):
    return observation("pregnancy_test", on, value, "mIU/mL")


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ([], "PregnancyTest"),
        ([hcg("2026-05-28", 1)], None),
        ([hcg("2026-01-28", 1)], "PregnancyTest"),
        ([hcg("2026-05-28", 900)], "Pregnant"),
        ([observation({"text": "POC Urine Pregnancy Test"}, "2026-05-28", valueString="Positive")], "Pregnant"),
        ([observation("pregnancy_status", "2026-04-01", "pregnant")], "Pregnant"),
        ([condition("icd10|Z34.01", "2026-04-01"), hcg("2026-02-01", 1)], "Pregnant"),
        ([condition("icd10|Z34.01", "2026-02-01"), condition("icd10|O03.9", "2026-03-01")], "PregnancyTest"),
        ([condition(coded("icd10|O99.281") | {"text": "Hypothyroid, first trimester"}, "2026-05-01")], "Pregnant"),
        ([condition("pregnant", "2026-05-01", **UNCONFIRMED)], "Pregnant"),
        ([condition("pregnant", "2021-04-01")], "PregnancyTest"),
        ([condition("icd10|Z39.1", "2026-01-01")], "Breastfeeding"),
        ([condition("breastfeeding", "2025-06-01", abatementDateTime="2026-04-01")], "Breastfeeding"),
        ([condition("breastfeeding", "2025-06-01", abatementDateTime="2026-02-01")], "PregnancyTest"),
        ([procedure({"text": "Total abdominal hysterectomy"}, "2020-01-01")], None),
        ([order("pregnancy_test", "2026-05-30")], None),
    ],
)
def test_pregnancy_and_breastfeeding_at_a_draft_or_signed_order(more, expected):
    chart = [*treated(2026, radioiodine=False, born="1992-01-01"), *more]
    expected = [f"radioiodine{expected}"] if expected else []
    assert topics(*chart, drafts=DRAFT) == topics(*chart, order("radioiodine_therapy", "2026-05-25")) == expected
    assert not any(topic.startswith("radioiodine") for topic in topics(*chart))


@pytest.mark.parametrize("person", [{"born": "1960-01-01"}, {"born": "1992-01-01", "gender": "male"}])
def test_no_pregnancy_test_is_asked_of_those_who_cannot_be_pregnant(person):
    assert topics(*treated(**person), drafts=DRAFT) == []


@pytest.mark.parametrize(
    ("more", "is_refractory"),
    [
        (condition(coded("icd10|C73") | {"text": "Radioiodine-refractory thyroid cancer"}, "2025-01-01"), True),
        (text_report("I-131 post-therapy scan", "2022-04-08", "No uptake in the known lung metastases."), True),
        (text_report("I-131 post-therapy scan", "2022-04-08", "Diffuse uptake in both lungs."), False),
        (text_report("I-131 post-therapy scan", "2022-04-08", "Physiological uptake in the stomach."), False),
        (condition("bone_metastasis", "2022-08-01"), True),
    ],
)
def test_refractory_disease_at_an_order(more, is_refractory):
    chart = *treated(), condition("lung_metastasis", "2022-03-01"), more
    assert ("radioiodineRefractory" in topics(*chart, drafts=DRAFT)) == is_refractory
    assert "radioiodineRefractory" not in topics(*chart)


def test_a_kinase_inhibitor_or_a_failed_read_draws_no_reminder():
    taking = drug("thyroid_kinase_inhibitor", "2026-04-01", "MedicationRequest", status="active")
    assert topics(*treated(), *bloods(5, 50), condition("bone_metastasis", "2025-01-01"), taking) == []
    failed = assess(*WELL, failed=["labs"])
    assert (failed.status, failed.advice, failed.notes) == ("incomplete", (), ())
    assert topics(*treated(), *bloods(0.5, 6), failed=["orders"]) == ["ThyroglobulinRising"]


@given(st.lists(st.floats(0, 9e5), max_size=5), st.sampled_from([0.05, 80]), st.booleans())
def test_any_course_gives_short_cards_and_a_picture(values, level, radioiodine):
    assessment = assess(*treated(2020, radioiodine=radioiodine), *bloods(*values, level=level))
    assert all(len(advice.summary) < LONGEST_SUMMARY for advice in assessment.advice)
    assert len(PATHWAY.pictures(PATHWAY.case(assessment.inputs, TODAY))) <= bool(values)


def test_the_picture_has_the_whole_course():
    chart = *treated(), *bloods("<0.1", 0.8, 3.1), *bloods(4, last=2023, level=80), condition("neck_mass", "2026-04-01")
    [plot] = PATHWAY.pictures(PATHWAY.case(assess(*chart).inputs, TODAY))
    marks = {(type(mark), mark.label): mark for mark in plot.marks}
    assert (marks[Dots, "Unstimulated"].y, marks[Dots, "Stimulated"].y) == ([0.8, 3.1], [4])
    assert marks[Rule, "Radioiodine"].at == pytest.approx([2022.25], abs=0.01)
    assert marks[Rule, "Disease, or a suspicious finding"].at == pytest.approx([2026.25], abs=0.01)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("excellent-response", []),
        ("tests-due", ["ThyroglobulinDue", "UltrasoundDue"]),
        ("tg-rising", ["ThyroglobulinRising"]),
        ("suspicious-node", ["SuspiciousScan"]),
        ("radioiodine-in-pregnancy", ["radioiodinePregnant"]),
    ],
)
def test_examples(name, expected):
    assert topics(*example(f"thyroid-{name}")) == expected


RISEN = ["radioiodineThyroglobulinRisen", "thyroidThyroglobulinRising"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("radioiodine-already-on-lenvatinib", []),
        ("radioiodine-four-courses-total-unknown", ["radioiodineTotalActivity"]),
        ("radioiodine-ordered-in-pregnancy", ["radioiodinePregnant"]),
        ("radioiodine-refer-and-keep-following", RISEN),
        ("radioiodine-responding-despite-new-metastases", ["radioiodineProgressed", "thyroidMetastasis", RISEN[1]]),
        ("radioiodine-tg-under-local-code", RISEN),
        ("radioiodine-thyrogen-day-five-falling", ["radioiodineResponding"]),
        ("radioiodine-thyrogen-day-five-rising", RISEN),
        ("thyroid-antibodies-rising", ["thyroidAntibodiesRising"]),
        ("thyroid-suppressed-tg-rising-with-metastases", ["radioiodineProgressed", RISEN[1]]),
        ("thyroid-tg-returns-after-ablation", [RISEN[1]]),
        ("nodal-old-cancer-entered-as-new", []),
    ],
)
def test_charts_in_hospitals_shapes(name, expected):
    chart = [entry["resource"] for entry in json.loads(reference(f"charts/{name}.json").read_bytes())["entry"]]
    both = (assessed(model, *chart) for model in ("radioiodine-response", PATHWAY.id))
    assert [advice.topic for assessment in both for advice in assessment.advice] == expected


@pytest.mark.parametrize(
    "over", [{"abatementDateTime": "2023-06-01"}, {"clinicalStatus": {"coding": [{"code": "resolved"}]}}]
)
@pytest.mark.parametrize("code", ["thyroid_cancer_local_recurrence", "lymph_node_metastasis", "lung_metastasis"])
def test_disease_that_comes_back_after_it_resolved_is_new_under_the_same_code(code, over):
    past = [*WELL, condition(code, "2023-03-01", **over), procedure("central_neck_dissection", "2023-06-01")]
    assert not topics(*past) and not topics(*past, condition(code, "2023-07-01"))  # typed in again at a visit
    again = condition(code, "2026-05-01")
    assert topics(*past, again) == topics(*WELL, again) != []


@pytest.mark.parametrize(
    "over", [{"abatementDateTime": "2026-04-01"}, {"clinicalStatus": {"coding": [{"code": "resolved"}]}}]
)
@pytest.mark.parametrize("code", ["thyroid_cancer_local_recurrence", "lymph_node_metastasis", "lung_metastasis"])
def test_an_entry_that_an_active_one_replaced_has_not_resolved(code, over):
    active = condition(code, "2026-04-01", clinicalStatus={"coding": [{"code": "active"}]})
    assert topics(*WELL, condition(code, "2026-03-01", **over), active) == topics(*WELL, active) != []


@pytest.mark.parametrize(("onset", "is_new"), [("2026-03-10", True), ("2026-04-28", False), ("2023-06-01", False)])
def test_a_second_recurrence_is_told_from_a_copy_by_an_onset_of_its_own(onset, is_new):
    first = (
        condition("thyroid_cancer_local_recurrence", "2023-06-01"),
        procedure("central_neck_dissection", "2023-07-01"),
    )
    again = condition("thyroid_cancer_local_recurrence", onset, recordedDate="2026-05-01")
    assert ("referral" in assessed(PATHWAY.id, *treated(), *first, again).actions) is is_new
