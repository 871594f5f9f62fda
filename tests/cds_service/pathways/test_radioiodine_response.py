from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import example as hypothesis_example
from hypothesis import given
from hypothesis import strategies as st

from cds_service.pathways.assessment import LONGEST_SUMMARY
from cds_service.pathways.radioiodine_response import PATHWAY
from mappers.chart import Chart
from mappers.covariates import ClinicianEntry, Covariate, Point
from models.inputs import DAYS_IN_MONTH
from models.plot import Dots, Line, Rule
from tests.charts import TODAY, assessed, condition, drug, example, observation, order, patient, procedure, record
from tests.mappers.test_radioiodine_response import antibody, dose, tg, tsh

FALLING, FLAT, RISING = [120, 70, 48, 30, 21], [50, 52, 48, 51, 50], [40, 62, 95, 160, 270]
LAST = date(2026, 2, 9)
DRAFT = [order("radioiodine_therapy", status="draft")]


def chart(values, activities=None, last=LAST, cancer="papillary_thyroid_carcinoma", lungs=True):
    """A stimulated value every seven months, with a course at each."""
    days = [str(last - timedelta(round(7 * DAYS_IN_MONTH * back))) for back in reversed(range(len(values)))]
    resources = [patient("1985-01-01"), condition(cancer, "2015-01-01"), *[condition("lung_metastasis")] * lungs]
    for day, value in zip(days, values, strict=True):
        resources += [tg(day, value), tsh(day, 80)]
    for day, activity in zip(days, [3.7] * len(days) if activities is None else activities, strict=False):
        resources.append(dose(day, activity) if activity else procedure("radioiodine_therapy", day))
    return resources


def assess(*resources, **more):
    return assessed(PATHWAY.id, *resources, **more)


def topics(assessment):
    return [advice.topic.removeprefix("radioiodine") for advice in assessment.advice]


def entry(name, value, on=TODAY):
    return ClinicianEntry(PATHWAY.id, name, value, "Practitioner/1", datetime(2026, 6, 1, tzinfo=UTC), on)


def case_of(assessment, **more):
    covariates = assessment.inputs | {name: Covariate(value) for name, value in more.items()}
    return PATHWAY.case(covariates, TODAY)


@pytest.mark.parametrize(
    ("values", "chance", "expected"),
    [
        (FALLING, 0.1286, ["Responding"]),
        (FLAT, 0.2540, ["Undecided"]),
        (RISING[:3], 0.3711, ["ThyroglobulinRisen"]),
        (RISING, 0.9440, ["NonResponse", "ThyroglobulinRisen"]),
    ],
)
def test_reference_series_from_a_chart(values, chance, expected):
    assessment = assess(*chart(values), tg("2026-05-11", 3), tsh("2026-05-11", 0.05))
    assert assessment.status == "assessed" and topics(assessment) == expected
    assert assessment.estimate.value == pytest.approx(chance, abs=0.001)


@pytest.mark.parametrize(
    ("name", "status", "expected", "words"),
    [
        ("responding", "assessed", ["Responding"], "turn upward"),
        ("not-responding", "assessed", ["NonResponse", "ThyroglobulinRisen"], "would double in"),
        ("plateau", "assessed", ["NonResponse"], "plateau"),
        ("too-early", "assessed", ["Undecided"], "Thyrotropin alfa was used"),
        ("doubled", "assessed", ["ThyroglobulinRisen"], "from 40 to 95"),
        ("high-total", "assessed", ["TotalActivity"], "27.5 GBq"),
        ("no-tsh", "needs-input", ["NeedsInput"], "which Tg values were stimulated"),
        ("antibodies", "not-eligible", [], "antibodies make"),
    ],
)
def test_examples(name, status, expected, words):
    assessment = assess(*example(f"radioiodine-{name}"))
    assert (assessment.status, topics(assessment)) == (status, expected)
    assert words in repr((assessment.advice, assessment.notes, assessment.reasons))


@pytest.mark.parametrize(
    ("resources", "reason"),
    [
        ([*chart(FALLING), condition("bone_metastasis")], "bone"),
        ([*chart(FALLING), antibody(300, limit=40)], "antibodies"),
        (chart(FALLING, cancer="snomed|255028004"), "only papillary"),
        (chart(FALLING, cancer="snomed|708971008"), "variants"),
        (chart(FALLING, lungs=False), "No lung metastases"),
        (chart([9.9, 8, 7]), "first stimulated"),
        (chart(FALLING, [3.7, 3.7]), "3 radioiodine courses, and has 2"),
        ([*chart(FALLING[:2]), dose("2024-01-01", 3.7)], "3 stimulated thyroglobulin values, and has 2"),
        ([*chart(FALLING), observation("radioiodine-response.iodine_avid", "2026-02-16", False)], "take up iodine"),
    ],
)
def test_outside_the_population_there_is_no_number(resources, reason):
    assessment = assess(*resources)
    assert (assessment.status, assessment.estimate, assessment.advice) == ("not-eligible", None, ())
    assert reason in assessment.reasons[0]


def test_says_nothing_of_thyroid_cancer_with_no_spread_and_no_radioiodine():
    assert assess(patient(), condition("thyroid_cancer")).status == "not-applicable"
    assert assess(patient(), condition("lung_metastasis")).status == "not-applicable"


def test_what_was_found_stands_outside_the_population():
    assessment = assess(*chart(RISING, [5.5] * 5), condition("bone_metastasis"))
    assert (assessment.status, topics(assessment)) == ("not-eligible", ["ThyroglobulinRisen", "TotalActivity"])
    assert not assess(*chart([0.2, 0.5], lungs=False)).advice


def test_the_total_must_be_over_600_mci():
    values = [*FALLING, 15]
    assert topics(assess(*chart(values))) == ["Responding"]
    assert topics(assess(*chart(values, [3.7] * 5 + [3.8]))) == ["TotalActivity"]


def test_the_total_shown_is_only_what_is_recorded():
    advice = assess(*chart([*FALLING, 15, 12], [None] + [3.7] * 6)).advice[0]
    assert advice.summary.endswith("totals 22.2 GBq (600 mCi), plus 1 unknown dose")


def test_a_dip_after_a_steep_rise_is_no_plateau():
    assessment = assess(*chart([*RISING, 260], [3.7] * 5))
    assert topics(assessment)[0] == "NonResponse" and "plateau" not in repr(assessment.advice)


def test_a_card_needs_a_recent_course_or_an_order():
    old = chart(RISING, last=date(2024, 5, 31))
    assert not assess(*old).advice and assess(*old).estimate
    assert assess(*chart(RISING, last=date(2024, 6, 1))).actions == ["referral"]
    assert assess(*old, order("radioiodine_therapy", "2026-05-20")).actions == ["referral"]
    assert assess(*old, drafts=DRAFT).actions == ["referral"]


def test_before_signing_only_a_referral_speaks():
    assert not assess(*chart(FALLING), drafts=DRAFT).advice
    assert not assess(*chart(FLAT), drafts=DRAFT).advice
    more = [dose(None, 150, "mCi", "MedicationRequest", status="draft")]
    [advice] = assess(*chart(FALLING), drafts=more).advice
    assert "this order brings radioiodine to 24.1 GBq (650 mCi)" in advice.summary


def test_an_open_referral_is_not_advised_again_but_still_stands_against_a_course():
    referred = [*chart(RISING), order("referral_endocrine", "2026-03-01")]
    assert not assess(*referred).advice
    advice = assess(*referred, drafts=DRAFT).advice[0]
    assert advice.summary.startswith("Await") and not advice.orders
    assert assess(*chart(RISING), order("referral_endocrine", "2026-01-15")).actions == ["referral"]


def test_unknown_histology_is_asked_for_and_then_used():
    resources = chart(FALLING, cancer="icd10|C73")
    before = assess(*resources)
    assert (before.status, before.missing, before.estimate) == ("needs-input", ("histology",), None)
    assert topics(assess(*resources, entered=[entry("histology", "papillary")])) == ["Responding"]


def test_an_unknown_activity_gives_a_range_or_a_question():
    same = assess(*chart(RISING, [3.7, 3.7, 3.7, None]))
    assert same.status == "assessed" and same.estimate.low < same.estimate.high
    decides = assess(*chart(FALLING, [None] * 5))
    assert (decides.status, decides.missing, decides.actions) == ("needs-input", ("courses",), ["surveillance"])
    assert "the total may be over 22.2 GBq" in decides.advice[0].summary
    assert decides.estimate.low <= assess(*chart(FALLING)).estimate.value <= decides.estimate.high
    typed = tuple(Point(course.on, 3.7) for course in decides.inputs["courses"].value)
    assert topics(assess(*chart(FALLING, [None] * 5), entered=[entry("courses", typed)])) == ["Responding"]


def test_courses_entered_from_elsewhere_still_count_once_the_chart_gains_another():
    resources = chart(FALLING)
    *charted, newest = assess(*resources).inputs["courses"].value
    typed = (Point(date(2016, 3, 1), 7.4), *charted)
    assessment = assess(*resources, entered=[entry("courses", typed, on=date(2025, 12, 1))])
    assert assessment.inputs["courses"].value == (*typed, newest)
    assert "25.9 GBq" in assessment.advice[0].summary


def test_a_value_with_no_tsh_is_asked_about_where_it_decides():
    resources = [*chart(FALLING), tg("2026-05-11", 90)]
    assert assess(*resources).missing == ("unpaired_stimulated",)
    assert topics(assess(*resources, entered=[entry("unpaired_stimulated", "none")])) == ["Responding"]
    assert "ThyroglobulinRisen" in topics(assess(*resources, entered=[entry("unpaired_stimulated", "all")]))
    earlier = entry("unpaired_stimulated", "none", on=date(2026, 4, 1))
    assert assess(*resources, entered=[earlier]).status == "needs-input"
    assert topics(assess(*chart(FALLING), tg("2026-05-11", 17))) == ["Responding"]


def test_an_unreadable_value_or_a_failed_read_never_reassures():
    unreadable = assess(*chart(FALLING), tg("2026-05-11", 900, "pmol/L"), tsh("2026-05-11", 80))
    assert (unreadable.missing, unreadable.estimate, unreadable.actions) == (("thyroglobulin",), None, [])
    failed = assess(*chart(FALLING), failed=["labs"])
    assert (failed.status, failed.advice) == ("incomplete", ())
    assert topics(assess(*chart(RISING), failed=["procedures"])) == ["ThyroglobulinRisen"]


@pytest.mark.parametrize(
    "worse",
    [
        [condition("icd10|C79.31", "2026-05-10")],
        [condition("neck_mass", "2026-05-10")],
        [tg("2026-05-11", 90), tsh("2026-05-11", 0.05)],
        [observation("cancer_disease_status", "2026-05-10", "status_progressing")],
        [tg("2025-11-03", 2), tsh("2025-11-03", 0.05), tg("2026-05-11", 16), tsh("2026-05-11", 0.05)],
    ],
)
def test_no_response_is_claimed_beside_what_has_come_since(worse):
    assessment = assess(*chart(FALLING), *worse)
    assert (topics(assessment), assessment.estimate) == (["Progressed"], None)
    seen = assess(*chart(FALLING), *worse, order("referral_endocrine", "2026-05-20", status="completed"))
    assert (seen.advice, seen.estimate, len(seen.in_hand)) == ((), None, 1)


@pytest.mark.parametrize("name", ["lenvatinib", "LENVIMA 24 mg daily dose", "Cabozantinib 60mg tablets"])
def test_a_kinase_inhibitor_puts_the_referral_in_hand_unless_more_radioiodine_is_ordered(name):
    def taking(on, status="active"):
        return [*chart(RISING), drug({"text": name}, on, "MedicationRequest", status=status)]

    assert not assess(*taking("2026-04-01")).advice and assess(*taking("2026-04-01")).in_hand
    assert assess(*taking("2026-04-01"), drafts=DRAFT).actions == ["referral"]
    assert assess(*taking("2026-04-01", "stopped")).actions == assess(*taking("2024-04-01")).actions == ["referral"]


def test_the_accepted_referral_for_a_plateau_is_in_hand():
    person, *rest = example("radioiodine-plateau")
    signed = order("referral_endocrine", str(TODAY), subject={"reference": f"Patient/{person['id']}"})
    assert [advice.topic for advice in assess(person, *rest, signed).in_hand] == ["radioiodineNonResponse"]


def test_two_values_of_one_day_are_merged_if_they_agree_and_asked_about_if_not():
    assert topics(assess(*chart(FALLING), tg(str(LAST), 22))) == ["Responding"]
    doubted = assess(*chart(FALLING), tg(str(LAST), 30))
    assert (doubted.missing, doubted.estimate, topics(doubted)) == (("thyroglobulin",), None, ["NeedsInput"])
    assert "ThyroglobulinRisen" in topics(assess(*chart(RISING), tg(str(LAST), 27)))


def test_the_total_counts_a_signed_order_and_is_asked_for_in_any_histology():
    signed = order({"text": "I-131 therapy 150 mCi"}, "2026-05-20")
    assert "this order brings radioiodine to 24.1 GBq" in assess(*chart(FALLING), signed).advice[0].summary
    follicular = assess(*chart(FALLING[:4], [None] * 4, cancer="snomed|255028004"))
    assert [advice.instruction for advice in follicular.advice] == ["Enter the activity of each radioiodine course"]


def test_a_site_can_move_the_cut_offs():
    assert topics(assess(*chart(FLAT), responding_up_to=0.3)) == ["Responding"]
    assert topics(assess(*chart(FLAT), refer_from=0.25)) == ["NonResponse"]
    with pytest.raises(ValueError, match="below"):
        PATHWAY.options(refer_from=0.1)


@given(
    st.lists(st.floats(0, 9e5), min_size=1, max_size=6),
    st.lists(st.sampled_from([None, 1.1, 3.7, 11]), max_size=6),
    st.sampled_from([None, 0.3, 500]),
)
@hypothesis_example([7e-189], [], None)
def test_any_history_gives_a_short_card_and_a_picture(values, activities, unpaired):
    assessment = assess(*chart(values, activities), *[tg("2026-05-11", unpaired)] * bool(unpaired))
    assert all(len(advice.summary) <= LONGEST_SUMMARY for advice in assessment.advice)
    assert "refractory" not in repr(assessment)
    assert bool(assessment.missing) == (assessment.status == "needs-input")
    # Results are read to nine decimals, so anything smaller is a zero, which is drawn as "<0.1".
    assert len(PATHWAY.pictures(case_of(assessment))) == any(not 0 < round(value, 9) < 0.001 for value in values)


def test_the_picture_shows_a_schedule_beside_no_more_courses():
    case = case_of(assess(*chart(RISING)), planned_courses=3, planned_activity=5.5, planned_interval=4)
    [plot] = PATHWAY.pictures(case)
    marks = {(type(mark), mark.label): mark for mark in plot.marks}
    assert marks[Dots, "Stimulated value"].y == RISING
    assert marks[Rule, "Planned course"].at == pytest.approx([32, 36, 40], abs=0.1)
    assert marks[Line, "With the planned courses"].y[-1] < marks[Line, "No more courses"].y[-1] / 2
    [outside] = PATHWAY.pictures(case_of(assess(*chart(RISING), condition("bone_metastasis"))))
    assert not any(isinstance(mark, Line) for mark in outside.marks)


def test_the_calculator_needs_only_the_two_series():
    inputs = assess(*chart(FLAT, last=date(2020, 1, 1))).inputs
    typed = {name: Covariate(value) for name, value in PATHWAY.taken_as_eligible.items()}
    typed |= {name: Covariate(inputs[name].value) for name in ("thyroglobulin", "courses")}
    assert topics(PATHWAY.advise(PATHWAY.case(typed, TODAY))) == ["Undecided"]


@pytest.mark.parametrize(
    ("later", "event"),
    [
        ([], None),
        ([tg("2026-04-01", 60), tsh("2026-04-01", 80)], False),
        ([tg("2026-04-01", 100), tsh("2026-04-01", 80)], True),
        ([observation("cancer_disease_status", "2026-04-01", "status_progressing")], True),
        ([observation("radioiodine-response.event", "2026-04-01", False)], False),
    ],
)
def test_a_cohort_row_takes_its_series_from_before_the_index_date_and_its_outcome_from_after(later, event):
    index = date(2025, 1, 1)
    resources = [*chart(FLAT, last=date(2024, 12, 1)), *later]
    case = PATHWAY.case(assess(*resources, as_of=index).inputs, index)
    row = PATHWAY.table_row(case, Chart(record(*resources), TODAY))
    assert [reading.value for reading in row["thyroglobulin"]] == FLAT
    assert [reading.time for reading in row["courses"]] == pytest.approx([0, 7, 14, 21, 28], abs=0.05)
    assert row["event"] is event
