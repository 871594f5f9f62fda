import ast
import json
import re
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from cds_service import pathways
from cds_service.cli.shared_replay import differences, recompute
from cds_service.config.schema import ConfigError
from cds_service.pathways import PATHWAYS
from cds_service.pathways.assess import assess
from cds_service.pathways.assessment import URGENCIES, Advice, Assessment, Order
from cds_service.pathways.bowel import orders as bowel_orders
from cds_service.pathways.settings import Settings
from cds_service.store import schema
from cds_service.store.feedback import CardOutcome
from cds_service.store.history import History, QuietPeriod
from cds_service.web.hooks.detail import escape
from cds_service.web.hooks.quiet import answerable, quieted, unanswered
from mappers.covariates import Covariate
from mappers.dates import Span
from mappers.queries import QUERIES
from tests.charts import EXAMPLES, TODAY, example, order, record
from tests.feedback import (
    ENTRY,
    accepted,
    count,
    days_later,
    oncocds,
    overridden,
    positive_fit,
    recorded,
    run_sql,
    tell,
)
from tests.service import FHIR_BASE, in_process, ordering, trusted, view

NAMES = sorted(path.stem for path in EXAMPLES.glob("*.json"))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return in_process(tmp_path_factory.mktemp("quiet"))


@pytest.fixture
def service(shared):
    run_sql(shared.site.store, "DELETE FROM quiet")
    return shared


def showing(service, resources, days):
    """The advice that is due on that day, and that part of it which is not quiet."""
    day, chart = TODAY + timedelta(days=days), record(*resources)
    quiet = service.site.store.recall(FHIR_BASE, chart.person.ids, day).quiet
    assessments = assess(chart, service.site.settings, day)
    shown = [advice for item in assessments for advice in unanswered(item, quiet, False)]
    due = [advice for item in assessments for advice in item.advice]
    return ({(advice.topic, advice.urgency) for advice in some} for some in (due, shown))


def redated(resources, sources):
    """With each date in these resources a week earlier."""

    def earlier(found):
        return f'"{date.fromisoformat(found[1]) - timedelta(days=7)}'

    return [
        json.loads(re.sub(r'"(\d{4}-\d\d-\d\d)', earlier, json.dumps(item)))
        if f"{item['resourceType']}/{item['id']}" in sources
        else item
        for item in resources
    ]


@pytest.mark.parametrize("name", NAMES)
def test_answered_advice_stays_away_for_its_time_unless_its_facts_change(service, name):
    resources = example(name)
    cards = service.cards(view(resources))
    stored = [service.site.store.card(card["uuid"]) for card in cards]
    assessments = [item for card in stored for item in card.audit.assessments]
    assert not any(differences(then, now) for card in stored for then, now in recompute(card))
    on_a_card = {item.topic for card in stored for item in card.audit.shown}

    accepting = NAMES.index(name) % 2
    tell(service, *(accepted(card) if accepting else overridden(card, "patient-declined") for card in cards))
    assert service.cards(view(resources)) == []
    for assessment in assessments:
        pathway = PATHWAYS[assessment.model]
        alone = service.cards(view(resources), pathway.id)
        assert on_a_card.isdisjoint(card["source"]["topic"]["code"] for card in alone)
        for advice in (item for item in assessment.advice if item.topic in on_a_card):
            assert advice.topic in pathway.topics, "add it to the pathway's `topics`"
            ours = advice.topic, advice.urgency
            quiet_days = 1 if accepting and advice.open_finding else advice.quiet_days
            for days in {quiet_days // 2, quiet_days - 1}:
                assert ours not in list(showing(service, resources, days))[1], f"back after {days} days"
            due, shown = showing(service, resources, quiet_days)
            assert (ours in shown) == (ours in due)

            behind = (assessment.inputs.get(fact) for fact in advice.because if fact not in pathway.drifting)
            sources = {source for fact in behind if fact and fact.when for source in fact.sources}
            if (changed := redated(resources, sources)) != resources:
                due, shown = showing(service, changed, 0)
                assert (ours in shown) == (ours in due)


def shared_orders(nodes):
    """The concepts of those that a pathway names from the bowel's shared ones. Some are one for each region."""
    named = (node for node in nodes if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "orders")
    values = [getattr(bowel_orders, node.attr, None) for node in named]
    values += [each for value in values if isinstance(value, dict) for each in value.values()]
    return {value.concept for value in values if isinstance(value, Order)}


@pytest.mark.parametrize("id", PATHWAYS)
def test_a_pathway_lists_every_topic_and_order_in_its_source(id):
    pathway, home = PATHWAYS[id], Path(pathways.__path__[0], id.replace("-", "_"))
    files = home.rglob("*.py") if home.is_dir() else [home.with_suffix(".py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    topics = {text for text in texts if re.fullmatch(r"[a-z]+([A-Z][a-z]+)+", text)} - QUERIES.keys()
    orders = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Order")
    assert topics and topics == set(pathway.topics)
    assert {call.args[0].value for call in orders} | shared_orders(nodes) == set(pathway.suggested)
    assert all(topics.isdisjoint(other.topics) for other in PATHWAYS.values() if other is not pathway)


def test_a_new_result_brings_the_card_back_and_an_unrelated_one_does_not(service):
    resources = positive_fit()
    tell(service, overridden(*service.cards(view(resources))))
    glucose = {"coding": [{"system": "http://loinc.org", "code": "2345-7"}]}
    test = max((item for item in resources if "29771-3" in str(item)), key=lambda item: item["effectiveDateTime"])
    another = test | {"id": "new", "effectiveDateTime": "2026-05-30"}
    assert not service.cards(view([*resources, another | {"code": glucose}]))
    assert service.cards(view([*resources, another]))


def test_advice_that_becomes_more_urgent_is_not_kept_quiet(tmp_path):
    service = in_process(tmp_path, quiet_days={"bowelPositiveTest": 999})
    tell(service, overridden(*service.cards(view(positive_fit())), "frail"))
    assert not days_later(service, 100).cards(view(positive_fit()))
    assert [card["indicator"] for card in days_later(service, 200).cards(view(positive_fit()))] == ["critical"]


@pytest.mark.parametrize("days", [0, 3])
def test_the_site_sets_the_time(tmp_path, days):
    service = in_process(tmp_path, quiet_days={"bowelPositiveTest": days})
    tell(service, overridden(*service.cards(view(positive_fit())), "frail"))
    assert [bool(days_later(service, day).cards(view(positive_fit()))) for day in (0, 2, 3)] == [not days] * 2 + [True]


def test_a_misspelt_topic_stops_the_start(tmp_path):
    with pytest.raises(ConfigError, match=r"quiet_days: bowelScrening is not known. Did you mean bowelScreening"):
        in_process(tmp_path, quiet_days={"bowelScrening": 3})


@pytest.mark.parametrize(
    ("name", "concept"),
    [
        ("radioiodine-not-responding", "radioiodine_therapy"),
        ("nodal-involved", "thyroidectomy_total"),
        ("bowel-positive-fit", "fit_qualitative"),
    ],
)
def test_an_override_in_the_chart_hides_no_warning_at_an_order(service, name, concept):
    resources = example(name)
    draft = order(concept, status="draft", subject={"reference": f"Patient/{name}"})
    tell(service, *map(overridden, service.cards(view(resources))))
    assert service.cards(ordering(resources, draft))
    [chosen] = service.cards(ordering(resources, draft, hook="order-select"))
    tell(service, overridden(chosen))
    assert not service.cards(ordering(resources, draft))
    assert days_later(service, 1).cards(ordering(resources, draft))


def test_an_override_at_an_order_also_answers_the_same_advice_in_the_chart(service):
    resources, model = example(name := "radioiodine-not-responding"), "radioiodine-response"
    draft = order("radioiodine_therapy", status="draft", subject={"reference": f"Patient/{name}"})
    tell(service, *(overridden(card, "frail") for card in service.cards(ordering(resources, draft))))
    assert not days_later(service, 10).cards(view(resources), model)


def test_the_card_for_a_failed_read_is_never_kept_quiet(service):
    call = view(example("bowel-low-risk"), keys=("patient", "conditions"))
    tell(service, overridden(*service.cards(call)))
    assert "incomplete" in service.cards(call)[0]["summary"]


@pytest.mark.parametrize(
    "user", ["Patient/p", "RelatedPerson/son", "https://ehr.example.org/fhir/Patient/p", "Person/1", "p", None]
)
def test_only_a_clinicians_answer_quiets_a_card(service, user):
    [card] = service.cards(view(positive_fit(), userId=user))
    assert tell(service, overridden(card, "patient-declined")).json["recorded"] == 1
    [again] = service.cards(view(positive_fit(), userId="PractitionerRole/gp"))
    tell(service, overridden(again, "patient-declined"), overridden(card, "later", "2026-06-01T23:00:00Z"))
    assert not days_later(service, 5).cards(view(positive_fit()))


@pytest.mark.parametrize(
    ("answer", "brief"),
    [
        (accepted, True),
        (overridden, True),
        (lambda card: overridden(card, overrideReason={"userComment": " "}), True),
        (lambda card: overridden(card, "patient-declined"), False),
        (lambda card: overridden(card, overrideReason={"userComment": "Too frail"}), False),
    ],
)
def test_only_an_override_with_a_reason_quiets_an_open_finding_for_over_a_day(service, answer, brief):
    finding, reminder = view(positive_fit()), view(example("survivor-neck-radiation"))
    tell(service, *map(answer, service.cards(finding) + service.cards(reminder)))
    assert not service.cards(finding)
    assert bool(days_later(service, 1).cards(finding)) == brief
    assert not days_later(service, 20).cards(reminder)


def test_accepting_one_of_an_advices_two_orders_leaves_the_other():
    both = (Order("colonoscopy", "One"), Order("fit_qualitative", "Two"))
    words = dict.fromkeys(("topic", "summary", "reason", "plain"), "x")
    advice = Advice(**words, action="referral", urgency="warning", because=(), orders=both)
    assessment = Assessment("assessed", (advice,), model="colorectal-referral")
    orders = {item.label: item.concept for item in both}
    shown = tuple(answerable(assessment, advice, orders.values(), False, {}))
    card = SimpleNamespace(shown=shown, orders=orders, suggestions=dict.fromkeys(orders, "x"), by_clinician=True)

    def left_after(*answers):
        outcomes = (CardOutcome("", 0, "accepted", taken, "", "") for taken in answers)
        quiet = [QuietPeriod(item.topic, item.facts) for outcome in outcomes for item in quieted(card, outcome)]
        return [[each.label for each in item.orders] for item in unanswered(assessment, quiet, False)]

    assert left_after(("One",)) == [["Two"]] and left_after(("Two",)) == [["One"]]
    assert left_after(("One", "Two")) == left_after(("One",), ("Two",)) == []


@pytest.mark.parametrize("drafted_on", [None, "2026-06-01"])
@pytest.mark.parametrize("concept", ["central_neck_dissection", "thyroidectomy_total", "radioiodine_therapy"])
def test_an_override_at_an_order_holds_once_it_is_signed(service, concept, drafted_on):
    held = 0
    for name in (name for name in NAMES if name.startswith(("nodal", "radioiodine"))):
        resources, about = example(name), {"subject": {"reference": f"Patient/{name}"}}
        signed = [*resources, order(concept, "2026-06-02", **about)]
        cards = service.cards(ordering(resources, order(concept, drafted_on, status="draft", **about)))
        tell(service, *(overridden(card, "not-appropriate") for card in cards))
        answered = {item.topic for card in cards for item in service.site.store.card(card["uuid"]).audit.shown}
        due, shown = ({topic for topic, _ in some} for some in showing(service, signed, 2))
        assert not answered & shown, name
        held += len(answered & due)
    assert held or concept == "radioiodine_therapy"


def test_an_order_that_cannot_be_read_is_reported_beside_the_advice_on_the_others(service):
    resources = example(name := "radioiodine-not-responding")
    draft = order("radioiodine_therapy", status="draft", subject={"reference": f"Patient/{name}"})
    call = ordering(
        resources, draft, hook="order-select", selections=[f"ServiceRequest/{draft['id']}", "ServiceRequest/lost"]
    )
    assert ["incomplete" in card["summary"] for card in service.cards(call, "radioiodine-response")].count(True) == 1
    assert len(service.cards(call, "radioiodine-response")) == 2


def test_a_released_quiet_period_holds_though_the_advice_now_names_more_facts():
    [then] = assess(record(*positive_fit()), Settings(), TODAY, models=["colorectal-referral"])
    [shown] = answerable(then, advice := then.advice[0], (), False, {})
    period = QuietPeriod(shown.topic, shown.facts, " ".join(advice.because), TODAY)
    for days, holds in ((-1, True), (1, False)):  # unless one of those is new
        inputs = then.inputs | {"another": Covariate(True, when=Span.day(TODAY + timedelta(days)))}
        now = replace(then, inputs=inputs, advice=(replace(advice, because=(*advice.because, "another")),))
        assert bool(unanswered(now, [period], False)) != holds


def combined(*names):
    """One woman with the charts of several examples."""
    person = next(item for item in example("breast-high-risk") if item["resourceType"] == "Patient") | {"id": "p"}
    parts = (json.dumps(example(name)[1:]).replace(f"Patient/{name}", "Patient/p") for name in names)
    return [person, *(item for part in parts for item in json.loads(part))]


def test_one_organs_pathways_share_a_card_and_each_is_audited_and_quieted(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(PATHWAYS["breast-recurrence"]), "organ", "thyroid")
    service = in_process(tmp_path)
    call = view(combined("nodal-involved", "breast-high-risk"))
    card, *others = service.cards(call)
    stored = service.site.store.card(card["uuid"])
    assert {"breast-recurrence", "thyroid-nodal-metastasis"} <= {item.model for item in stored.audit.assessments}
    assert all(escape(item.advice[0].reason) in card["detail"] for item in stored.audit.assessments)
    assert len(set(stored.audit.orders.values())) == len(card["suggestions"]) > 1
    assert oncocds(tmp_path, "explain", card["uuid"]).endswith("the result is the same.\n")
    tell(service, accepted(card))
    assert len(service.cards(call)) == len(others)


def test_an_opening_shows_three_cards_and_names_the_rest_in_the_last(tmp_path, monkeypatch):
    service, call = in_process(tmp_path), view(combined("bowel-positive-fit", "breast-high-risk", "nodal-involved"))
    monkeypatch.setitem(vars(PATHWAYS["radioiodine-response"]), "derive", lambda *_: 1 / 0)  # for a fourth card
    monkeypatch.setitem(vars(PATHWAYS["radioiodine-response"]), "applies", lambda _: True)
    cards, stored = service.cards(call), recorded(service.site.store)
    named = [card.audit for card in stored[3:]]
    assert [card.visibility for card in stored] == ["shown"] * 3 + ["named"]
    assert [card.audit.summary for card in stored[:3]] == [card["summary"] for card in cards]
    urgencies = [URGENCIES.index(card.audit.indicator) for card in stored]
    assert urgencies == sorted(urgencies) and stored[2].audit.also_named == (named[0].uuid,)
    assert escape(named[0].summary) in cards[2]["detail"]
    tell(service, *map(overridden, cards))
    assert named[0].summary in [card["summary"] for card in service.cards(call)]


def test_silent_mode_records_and_shows_nothing(tmp_path, storage):
    service = in_process(tmp_path, store=storage, silent=True)
    assert service.cards(view(positive_fit())) == service.cards(view(positive_fit(), ("patient", "conditions"))) == []
    stored = recorded(service.site.store)
    assert {(card.audit.topic, card.silent) for card in stored} == {("bowelPositiveTest", True), ("incomplete", True)}
    assert tell(service, *(overridden({"uuid": card.audit.uuid}) for card in stored)).json["recorded"] == 0


def test_silent_mode_is_set_by_pathway_and_lifted_for_pilot_users(tmp_path):
    ehr = trusted(tmp_path, pilot_users=["Practitioner/pilot"])
    service = in_process(tmp_path, silent=["colorectal-referral"], ehr=[ehr])
    assert service.cards(view(example("breast-high-risk"))) and not service.cards(view(positive_fit()))
    assert not service.cards(view(positive_fit(), ("patient", "conditions")), "colorectal-referral")
    assert service.cards(view(positive_fit(), userId=f"{FHIR_BASE}/Practitioner/pilot"))
    assert not service.cards(view(positive_fit(), userId="Patient/pilot"))
    with pytest.raises(ConfigError, match="silent: colorectal is not known"):
        in_process(tmp_path, silent=["colorectal"])
    with pytest.raises(ConfigError, match="pilot_users: pilot is not a reference"):
        in_process(tmp_path, ehr=[ehr | {"pilot_users": ["pilot"]}])


MERGES = {
    "the survivor states it": [{"id": "c", "replaces": "a"}],
    "only the old record states it": [{"id": "a", "replaced_by": "c"}],
    "a chain of survivors": [{"id": "b", "replaces": "a"}, {"id": "c", "replaces": "b"}],
    "a chain of old records": [{"id": "a", "replaced_by": "b"}, {"id": "b", "replaced_by": "c"}],
    "a cycle": [{"id": "a", "replaced_by": "b"}, {"id": "b", "replaced_by": "c"}, {"id": "c", "replaced_by": "a"}],
}


@pytest.mark.parametrize("seen", MERGES.values(), ids=MERGES)
def test_merged_patients_keep_their_quiet_and_entries(tmp_path, storage, seen):
    service = in_process(tmp_path, store=storage)
    tell(service, overridden(*service.cards(view(positive_fit("a")))))
    last = seen[-1] if seen[-1]["id"] == "c" else {"id": "c"}
    for patient in (*seen, last):
        assert not service.cards(view(positive_fit(**patient)))
    service.site.store.add_entries(FHIR_BASE, "a", [ENTRY])
    assert service.site.store.entries(FHIR_BASE, list(last.values())) == [ENTRY]
    assert service.site.store.recall("https://other.example.org", ["c"], TODAY) == History()
    assert service.cards(view(positive_fit("d", seealso="a")))


def test_a_merge_that_is_undone_shares_nothing_more(tmp_path, storage):
    service = in_process(tmp_path, store=storage)
    tell(service, overridden(*service.cards(view(positive_fit("a", replaced_by="b")))))
    assert not service.cards(view(positive_fit("b", replaces="a")))
    assert service.cards(view(positive_fit("b")))
    assert count(service.site.store, schema.links) == 0
