from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cds_service.pathways.assessment import LONGEST_SUMMARY
from mappers.covariates import ClinicianEntry
from tests import charts
from tests.charts import TODAY, coded, condition, example, order, patient, procedure, report, resource, text_report

ID = "thyroid-nodule"
ADULT = patient("1980-01-01")


def scan(on, text):
    return text_report("US THYROID", on, text)


def nodule(on, level, cm, side="Right", more=""):
    return scan(on, f"{side} lobe: {cm} cm solid nodule, ACR TI-RADS {level}. {more}")


def cytology(on, result, side="Right"):
    return text_report("FNA THYROID", on, f"{side} thyroid nodule: {result}.")


def assessed(*resources, who=ADULT, **more):
    return charts.assessed(ID, who, *resources, **more)


def topics(*resources, **more):
    return [advice.topic.removeprefix("nodule") for advice in assessed(*resources, **more).advice]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("biopsy-due", ["Biopsy"]),
        ("scan-due", ["Scan"]),
        ("atypia", ["Atypia"]),
        ("malignant", ["Malignant"]),
        ("neck-mass", ["NeckMass"]),
        ("benign", []),
    ],
)
def test_the_example_patients(name, expected):
    person, *rest = example(f"nodule-{name}")
    assert topics(*rest, who=person) == expected


@pytest.mark.parametrize(("level", "biopsy", "follow"), [(3, 2.5, 1.5), (4, 1.5, 1.0), (5, 1.0, 0.5)])
def test_the_limits_of_size(level, biopsy, follow):
    sizes = (biopsy, round(biopsy - 0.1, 1), follow, round(follow - 0.1, 1))
    assert [topics(nodule("2025-01-10", level, cm)) for cm in sizes] == [["Biopsy"], ["Scan"], ["Scan"], []]


@pytest.mark.parametrize(
    ("level", "cm", "scans", "is_due"),
    [
        (4, 1.2, ["2025-06-02"], False),
        (4, 1.2, ["2025-06-01"], True),
        (3, 2.0, ["2023-12-01", "2024-12-01"], False),  # the next is at three years
        (3, 2.0, ["2023-05-01", "2024-05-01"], True),
        (5, 0.7, ["2020-01-01", "2024-11-01"], False),  # five years are done
        (5, 0.7, ["2021-01-01", "2024-11-01"], True),
    ],
)
def test_the_schedule_of_scans(level, cm, scans, is_due):
    assert bool(topics(*(nodule(on, level, cm) for on in scans))) is is_due


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([procedure("cpt|10005", "2026-02-01")], []),
        ([procedure("cpt|10005", "2026-02-01", reasonCode=[{"text": "Breast lump"}])], ["Biopsy"]),
        ([order("cpt|10005", "2026-05-01")], []),
        ([cytology("2026-02-01", "benign")], []),
        ([cytology("2026-02-01", "benign", "Left")], ["Biopsy"]),
        ([scan("2026-04-01", "Normal thyroid. No nodules.")], []),
        ([scan("2026-04-01", "Limited study.")], ["Biopsy"]),
        ([nodule("2026-04-01", 2, 1.8)], []),
        ([nodule("2026-04-01", 2, 0.9, "Left")], ["Biopsy"]),
        ([nodule("2026-04-01", 2, 0.9, "Left", "The right lobe is normal.")], []),
        ([nodule("2026-04-01", 2, 0.9, "Left", "No other nodules.")], []),
        ([procedure({"text": "Right thyroid lobectomy"}, "2026-04-01")], []),
        ([procedure({"text": "Left thyroid lobectomy"}, "2026-04-01")], ["Biopsy"]),
        ([procedure("thyroidectomy_partial", "2010")], ["Biopsy"]),
        ([condition("thyroid_cancer_history")], []),
        ([condition("hospice", "2026-04-01")], []),
    ],
)
def test_what_settles_a_nodule_that_needs_a_biopsy(later, expected):
    assert topics(nodule("2026-01-10", 5, 1.8), *later) == expected


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (nodule("2026-01-10", 4, 1.8), []),
        (nodule("2026-01-10", 5, 1.8), ["Biopsy"]),
        (nodule("2026-01-10", 4, 2.9, more="Repeat FNA is recommended."), ["Biopsy"]),
    ],
)
def test_an_earlier_benign_biopsy_holds_until_the_nodule_changes(now, expected):
    assert topics(nodule("2022-01-10", 4, 1.7), cytology("2022-02-01", "benign"), now) == expected


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (["Bethesda I"], ["Nondiagnostic"]),
        (["Thy1c"], ["Nondiagnostic"]),
        (["Thy3a"], ["Atypia"]),
        (["Thy3f"], ["Neoplasm"]),
        (["Thy4"], ["Suspicious"]),
        (["Thy5"], ["Malignant"]),
        (["Bethesda I", "Bethesda II"], []),
        (["Bethesda III", "Bethesda II"], []),
        (["Bethesda III", "Bethesda I"], ["Inconclusive"]),
        (["Bethesda II", "Bethesda III"], ["Atypia"]),
        (["Bethesda V", "Bethesda II"], ["Suspicious"]),
        (["Bethesda IV.\nAddendum: Afirma GSC: Benign"], []),
        (["Bethesda III.\nAddendum: ThyroSeq v3: Positive"], ["Molecular"]),
        (["Bethesda III.\nA sample was sent for Afirma"], ["Atypia"]),
    ],
)
def test_the_step_after_cytology(results, expected):
    assert topics(*(cytology(f"2025-0{month}-01", result) for month, result in enumerate(results, 1))) == expected


def test_malignant_cytology_grows_more_urgent_and_a_visit_holds_it_only_for_a_time():
    def visit(on):
        return resource("Encounter", status="finished", type=[{"text": "Endocrine surgery"}], period={"start": on})

    urgencies = [assessed(cytology(on, "Bethesda VI")).advice[0].urgency for on in ("2026-05-01", "2025-01-01")]
    assert urgencies == ["warning", "critical"]
    found = cytology("2025-01-01", "Bethesda VI")
    assert [len(assessed(found, visit(on)).in_hand) for on in ("2026-01-01", "2025-02-01")] == [1, 0]
    assert topics(found, procedure("thyroidectomy_total", "2025-03-01")) == []


@pytest.mark.parametrize("more", ["FNA recommended.", "Suggest FNA.", "CT of the neck advised.", "FNA to follow."])
def test_a_short_sentence_of_advice_is_not_the_reports_title(more):
    assert topics(nodule("2026-01-10", 5, 2.4, more=more)) == ["Biopsy"]


def test_a_child_is_referred_whatever_the_size():
    assert topics(nodule("2026-05-01", 4, 0.8), who=patient("2012-01-01")) == ["Child"]


def test_a_missing_size_or_an_unread_result_is_asked_for():
    assert assessed(scan("2026-05-01", "Right lobe: solid nodule, TI-RADS 5.")).missing == ("nodule_size_cm",)
    unread = report("thyroid_fna", "2026-03-01", presentedForm=[{"contentType": "application/pdf", "url": "Binary/1"}])
    assert topics(nodule("2026-01-10", 5, 1.8), unread) == ["Unread"]


@pytest.mark.parametrize(("happened", "expected"), [(date(2026, 4, 1), ["Malignant"]), (date(2026, 2, 1), [])])
def test_an_entry_corrects_a_malignant_result_but_a_later_one_does_not_clear_it(happened, expected):
    entry = ClinicianEntry(ID, "cytology", "benign", "Dr", datetime(2026, 6, 1, tzinfo=UTC), TODAY, happened=happened)
    assert topics(cytology("2026-02-01", "Bethesda VI"), entered=[entry]) == expected


@pytest.mark.parametrize(("entered", "expected"), [("malignant", ["Malignant"]), ("atypia", [])])
def test_a_later_benign_report_clears_an_entered_atypia_but_not_a_cancer(entered, expected):
    entry = ClinicianEntry(
        ID, "cytology", entered, "Dr", datetime(2026, 6, 1, tzinfo=UTC), TODAY, happened=date(2026, 2, 1)
    )
    assert topics(cytology("2026-05-01", "Bethesda II"), entered=[entry]) == expected


@pytest.mark.parametrize(("name", "expected"), [("FNA BREAST CYST", ["Biopsy"]), ("FNA BX W/US GDN 1ST LES", [])])
def test_a_biopsy_of_another_organ_settles_nothing(name, expected):
    biopsy = procedure(coded("cpt|10005") | {"text": name}, "2026-02-01")
    assert topics(nodule("2026-01-10", 5, 1.8), biopsy) == expected


def test_a_sample_from_the_isthmus_is_of_the_nodule_there():
    sample = text_report("FNA THYROID", "2026-02-01", "Isthmus nodule: benign (Bethesda II).")
    assert topics(scan("2026-01-10", "Right 2.0 cm TR5 nodule. Isthmus 1.8 cm TR5 nodule."), sample) == ["Biopsy"]
    assert topics(nodule("2026-01-10", 5, 2.0), sample) == []


@pytest.mark.parametrize(("cm", "expected"), [(2.1, ["Biopsy"]), (1.2, ["Scan"]), (0.4, [])])
def test_microcalcification_with_no_level_is_at_least_ti_rads_4(cm, expected):
    assert topics(scan("2025-01-10", f"Right lobe: {cm} cm solid nodule with microcalcifications.")) == expected


def test_a_category_that_is_only_the_text_of_a_conclusion_code():
    assert topics(report({"text": "FNA THYROID"}, "2026-02-01", {"text": "Bethesda category IV"})) == ["Neoplasm"]


def test_a_british_two_week_referral_puts_it_in_hand():
    referral = order({"text": "Two week wait referral - head and neck"}, "2026-05-05")
    assert topics(nodule("2026-04-20", 5, 1.8), referral) == []


@pytest.mark.parametrize(
    ("diagnosed", "more", "expected"),
    [
        ("2025-08-01", [procedure("thyroid_fna", "2025-07-20")], ["Malignant"]),
        ("2025-08-01", [procedure("thyroid_fna", "2025-07-20"), procedure("thyroidectomy_total", "2025-09-01")], []),
        ("2026-05-01", [procedure("thyroid_fna", "2026-04-20")], []),
        ("2025-08-01", [], []),
    ],
)
def test_a_cancer_that_was_biopsied_here_and_never_treated(diagnosed, more, expected):
    assert topics(condition("thyroid_cancer", diagnosed), *more) == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [("6 mm. Elects active surveillance.", []), ("Declined active surveillance.", ["Malignant"])],
)
def test_surveillance_in_the_diagnosis_comment(note, expected):
    cancer = condition("thyroid_cancer", "2026-02-10", note=[{"text": note}])
    assert topics(cancer, cytology("2026-02-01", "Bethesda VI")) == expected


def test_a_clinician_can_enter_a_biopsy_done_elsewhere():
    at = datetime(2026, 6, 1, tzinfo=UTC)
    entry = ClinicianEntry(ID, "cytology", "benign", "Dr", at, TODAY, happened=date(2026, 2, 1))
    assert topics(nodule("2026-01-10", 5, 1.8), entered=[entry]) == []


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ([condition("neck_mass", "2026-05-01"), procedure("thyroid_ultrasound", "2026-03-01")], ["NeckMass"]),
        ([condition("neck_mass", "2026-03-01"), procedure("neck_ultrasound", "2026-03-20")], []),
        ([condition("neck_mass", recordedDate="2026-05-01", verificationStatus=coded("x|unconfirmed"))], ["NeckMass"]),
        ([condition("neck_mass", "1994-12-01")], []),  # how the lymphoma began
        ([condition("neck_mass", "2026-03-01"), scan("2026-03-20", "Left lobe: 2.4 cm solid nodule.")], ["NeckMass"]),
        ([condition("neck_mass", "2026-03-01"), scan("2026-03-20", "Suspicious left level IV node.")], ["Nodes"]),
    ],
)
def test_a_survivors_neck_mass(facts, expected):
    assert topics(condition("hodgkin_lymphoma", "1995-01-01"), *facts) == expected


@given(st.integers(1, 5), st.integers(3, 60), st.dates(date(2015, 1, 1), TODAY), st.integers(0, 3000))
def test_time_alone_closes_nothing(level, mm, on, days):
    found = nodule(str(on), level, mm / 10)
    now, later = (assessed(found, as_of=date.fromordinal(TODAY.toordinal() + wait)).advice for wait in (0, days))
    assert {row.topic for row in now} <= {row.topic for row in later}
    assert all(len(row.summary) <= LONGEST_SUMMARY and "…" not in row.summary for row in later)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Right thyroid nodule 2.1 cm, TR5", ["Biopsy"]),
        ("Thyroid nodule U4", ["Biopsy"]),
        ("Thyroid nodule, TI-RADS 5", ["Size"]),
        ("Thyroid nodule TI-RADS 2", []),
    ],
)
def test_a_level_in_a_diagnosis_stands_for_a_scan_done_elsewhere(words, expected):
    named = condition({"text": words}, "2026-01-10")
    assert topics(named) == topics(condition("icd10|E04.1", "2026-01-10", note=[{"text": words}])) == expected
    assert not topics(named, cytology("2026-02-01", "Benign, Bethesda II"), condition({"text": words}, "2026-05-01"))
    assert not topics(named, nodule("2026-01-08", 2, 2.1))


TWO_ON_THE_RIGHT = (
    "Nodule 1: Right upper pole, 2.0 cm solid nodule, ACR TI-RADS 5.\n"
    "Nodule 2: Right lower pole, {} cm solid nodule, ACR TI-RADS 4."
)
BENIGN = "Benign (Bethesda II)"


@pytest.mark.parametrize(
    ("second_cm", "later", "expected"),
    [
        (1.7, [cytology("2025-02-10", BENIGN)], ["Biopsy"]),
        (1.7, [cytology("2025-02-10", BENIGN, side="")], ["Biopsy"]),
        (1.7, [procedure("thyroid_fna", "2025-02-10")], ["Biopsy"]),
        (1.7, [cytology("2025-02-10", "Nondiagnostic (Bethesda I)"), cytology("2025-05-10", BENIGN)], ["Biopsy"]),
        (1.7, [cytology("2025-02-10", BENIGN), cytology("2025-05-10", BENIGN)], []),
        (1.7, [text_report("FNA THYROID", "2025-02-10", f"A. Right upper: {BENIGN}.\nB. Right lower: {BENIGN}.")], []),
        (1.7, [text_report("FNA THYROID", "2025-02-10", f"Right upper and lower nodules, FNA: {BENIGN}.")], []),
        (1.7, [text_report("FNA THYROID", "2025-02-10", f"Right thyroid nodules #1 and #2, FNA: {BENIGN}.")], []),
        (1.7, [procedure("cpt|10005", "2025-02-10"), procedure("thyroid_fna", "2025-02-10")], ["Biopsy"]),
        (1.2, [cytology("2025-02-10", BENIGN)], ["Scan"]),
        (0.8, [cytology("2025-02-10", BENIGN)], []),
        (2.0, [cytology("2025-02-10", BENIGN)], ["Biopsy"]),
    ],
)
def test_a_biopsy_settles_only_one_nodule_of_a_lobe(second_cm, later, expected):
    assert topics(scan("2025-01-10", TWO_ON_THE_RIGHT.format(second_cm)), *later) == expected


def test_the_card_for_a_second_nodule_owns_that_there_was_a_biopsy():
    [advice] = assessed(scan("2025-01-10", TWO_ON_THE_RIGHT.format(1.7)), cytology("2025-02-10", BENIGN)).advice
    assert advice.summary.endswith("1.7 cm TI-RADS 4 thyroid nodule (10 Jan 2025), and no biopsy of this one found")
    assert "biopsy" in advice.because


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (text_report("FNA THYROID", "2025-02-10", f"Bilateral thyroid nodules, FNA: {BENIGN}."), []),
        (text_report("FNA THYROID", "2025-02-10", f"Thyroid, right and left lobes, FNA: {BENIGN}."), []),
        (text_report("FNA THYROID", "2025-02-10", f"Bilateral thyroid nodules.\nRight, FNA: {BENIGN}."), ["Biopsy"]),
        (procedure({"text": "FNA of bilateral thyroid nodules"}, "2025-02-10"), []),
        (procedure({"text": "FNA of left thyroid nodule"}, "2025-02-10"), ["Biopsy"]),
    ],
)
def test_one_record_may_be_of_both_lobes(later, expected):
    both = "Right lobe: 2.6 cm solid nodule, TI-RADS 4.\nLeft lobe: 1.8 cm solid nodule, TI-RADS 4."
    assert topics(scan("2025-01-10", both), later) == expected


def test_a_conclusion_that_rounds_a_size_adds_no_nodule():
    rounded = nodule("2025-01-10", 4, 1.8, more="\nIMPRESSION: Approximately 2 cm right TR4 nodule.")
    assert not topics(rounded, cytology("2025-02-10", BENIGN))


@pytest.mark.parametrize(("advice", "expected"), [("", []), ("FNA of nodule 3 is recommended.", ["Biopsy"])])
def test_a_third_nodule_is_sampled_only_if_the_report_asks(advice, expected):
    third = f"\nNodule 3: Left lobe, 2.8 cm solid nodule, ACR TI-RADS 3. {advice}"
    sampled = (cytology(on, BENIGN) for on in ("2025-02-10", "2025-05-10"))
    assert topics(scan("2025-01-10", TWO_ON_THE_RIGHT.format(1.7) + third), *sampled) == expected
