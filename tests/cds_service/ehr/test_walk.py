"""A long search is read in parts, and nothing in it is lost, whatever the server does with the filters."""

import random
import time
from datetime import date, timedelta
from threading import Semaphore
from unittest.mock import patch

import pytest

from cds_service.config.schema import Config, Ehr
from cds_service.ehr import fetch
from cds_service.pathways.assess import assess
from cds_service.pathways.settings import Settings
from mappers.queries import OTHER_RESULTS, SEARCHES
from tests.charts import TODAY, coded, observation, patient, report
from tests.servers import FhirStub, day_of, reply, stall
from tests.vendors import EpicStub, OracleStub

LAB = [{"coding": [{"code": "laboratory"}]}]
LOCAL = {"system": "urn:example:laboratory", "code": "4471"}
STOOL_TEST = {"coding": [LOCAL], "text": "Occult Blood, Fecal, Immunoassay"}
REFER = "for colonoscopy: positive stool test"


def long_chart(*more, size=600, days=14 * 365, seed=0):
    chance = random.Random(seed)
    dates = (TODAY - timedelta(days=chance.randrange(days)) for _ in range(size))
    results = [*(observation("loinc|2951-2", f"{day}T09:00:00Z", 140) for day in dates), *more]
    return [patient(), *sorted((each | {"category": LAB} for each in results), key=day_of, reverse=True)]


def positive(code=STOOL_TEST, on="2022-05-20"):
    return observation(code, on, "result_positive")


def paths(ehr, part):
    return [seen.path for seen in ehr.seen if part in seen.path]


def whole_pages(ehr):
    """Those of the laboratory search that has no filter."""
    return [path for path in paths(ehr, "category=lab") if not any(f in path for f in ("date", "_lastUp", "code="))]


@pytest.mark.parametrize(
    ("server", "test"),
    [
        (FhirStub, positive()),
        (FhirStub, positive(on=None)),
        (EpicStub, positive()),
        (EpicStub, positive("loinc|29771-3", None)),
        (OracleStub, positive()),
        (OracleStub, positive(on=None)),
    ],
)
def test_an_old_or_undated_test_is_found_without_paging_through(server, test, cards):
    with server(long_chart(test, size=1000), page_size=20, delay=0.02) as ehr:
        assert REFER in cards(ehr, profile=getattr(ehr, "profile", "standard"))
    assert len(whole_pages(ehr)) < 25 and 4 < ehr.most_open <= 16 and not getattr(ehr, "refusals", ())


def test_where_only_paging_can_find_an_undated_test_every_page_is_read(cards):
    with EpicStub(long_chart(positive(on=None))) as ehr:
        assert REFER in cards(ehr, profile="epic")
    assert len(whole_pages(ehr)) == 13


@pytest.mark.parametrize("server", [FhirStub, OracleStub])
def test_a_hospital_stay_of_long_ago_is_cut_into_parts_of_its_own(server, cards):
    stay = [observation("loinc|2951-2", f"2004-05-{1 + n % 30:02}", 140) for n in range(600)]
    with server(long_chart(positive(), *stay, size=100), page_size=20) as ehr:
        assert REFER in cards(ehr, profile=getattr(ehr, "profile", "standard"))
    assert not paths(ehr, "offset=300")


def in_panels(person, *results):
    """Each visit gives twenty results, so a page holds only two or three days."""
    return [person, *(each | {"id": f"{each['id']}-{n}"} for each in results for n in range(20))]


@pytest.mark.parametrize("counts", [True, "if asked"])
def test_panels_that_come_oldest_first_are_not_taken_for_newest_first(counts, cards):
    person, *results = in_panels(*long_chart(positive(), size=100))
    with FhirStub([person, *reversed(results)], counts=counts, delay=0.02) as ehr:
        assert REFER in cards(ehr)
    assert len(paths(ehr, "category=lab")) < 100 and not paths(ehr, "offset=500")


def test_sorted_pages_are_cut_though_what_is_on_each_is_in_no_order(cards):
    """Oracle promises no more than that."""

    class Shuffles(OracleStub):
        def search(self, kind, query):
            status, page = super().search(kind, query)
            random.Random(0).shuffle(page.get("entry", []))
            return status, page

    with Shuffles(long_chart(positive(), size=2000), delay=0.02) as ehr:
        assert REFER in cards(ehr, profile="oracle")
    assert not paths(ehr, "offset=500")


def test_a_search_with_no_total_is_cut_though_its_first_page_is_all_of_one_day(cards):
    visit = [observation("loinc|2951-2", str(TODAY), 140) for _ in range(25)]
    with OracleStub(long_chart(positive(), *visit), page_size=20) as ehr:
        assert REFER in cards(ehr, profile="oracle")
    assert len(whole_pages(ehr)) == 1


def test_a_part_with_a_total_is_read_whole_where_the_search_has_none(cards):
    """Its first page looks newest first, but a newer result comes on its last."""

    class CountsParts(FhirStub):
        def search(self, kind, query):
            status, page = super().search(kind, query)
            return status, {name: value for name, value in page.items() if name != "total" or "date" in dict(query)}

    stay = [observation("loinc|2951-2", str(date(2004, 5, 30) - timedelta(n // 4)), 140) for n in range(400)]
    late = positive(on="2004-06-15") | {"category": LAB}
    with CountsParts([*long_chart(*stay, size=100), late], page_size=20) as ehr:
        assert REFER in cards(ehr)


def test_where_dates_are_ignored_and_time_runs_out_what_was_found_still_gives_its_card(cards):
    """The stool test is on a page that is never reached, but a search by code finds it."""
    with FhirStub(long_chart(positive("loinc|29771-3", "2016-05-20")), ignores=["date"]) as ehr:
        ehr.script("offset=150", stall)
        said = cards(ehr, seconds=1.5)
    assert REFER in said and "partly read" in said


def test_a_server_that_ignores_dates_is_not_paged_through_many_times(cards):
    with FhirStub(long_chart(positive()), ignores=["date"]) as ehr:
        assert REFER in cards(ehr)
    assert len(paths(ehr, "date=")) <= 16


@pytest.mark.parametrize("server", [FhirStub, EpicStub, OracleStub])
def test_a_long_prefetch_is_finished_in_parts(server, cards):
    with server(long_chart(positive(), size=1000), page_size=20, delay=0.02) as ehr:
        first = ehr.answer_to(f"{ehr.base_path}/Observation?patient=p&category=laboratory", {})[1]
        assert REFER in cards(ehr, None, prefetch={"labs": first}, profile=getattr(ehr, "profile", "standard"))
    assert len(whole_pages(ehr)) < 25


def test_a_site_can_allow_fewer_requests_at_once(cards):
    with FhirStub(long_chart(positive()), delay=0.01) as ehr:
        assert REFER in cards(ehr, most_requests=3)
    assert ehr.most_open <= 3


def test_after_a_429_fewer_requests_are_open(cards):
    with FhirStub(long_chart(positive(), size=1000), page_size=20, delay=0.02) as ehr:
        ehr.script("Patient", reply(429), None)
        said = cards(ehr)
    assert REFER in said and "partly read" not in said and ehr.most_open <= 12


def test_a_server_that_takes_only_two_requests_at_once_is_read_whole(cards):
    turns = Semaphore(2)

    def answer_or_refuse(handler):
        if not turns.acquire(blocking=False):
            return handler.send(429)
        time.sleep(0.02)
        turns.release()
        return ehr.answer(handler)

    with FhirStub(long_chart(positive())) as ehr:
        ehr.script("/", answer_or_refuse)
        said = cards(ehr)
    assert REFER in said and "partly read" not in said


@pytest.mark.parametrize("ignores", [(), ["code"]])
def test_with_its_codes_mapped_a_site_is_searched_by_code(ignores, cards):
    with FhirStub(long_chart(positive()), ignores=ignores) as ehr:
        assert REFER in cards(ehr, codes=[LOCAL | {"concept": "fit_qualitative"}], codes_mapped=True)
    assert not whole_pages(ehr) and len(paths(ehr, "category=lab")) < (40 if ignores else 10)
    assert max(len(path.partition("?")[2]) for path in paths(ehr, "code=") if "offset" not in path) < 2048


@pytest.mark.parametrize("server", [FhirStub, EpicStub])
def test_a_search_by_code_finds_an_anaemia_of_long_ago_among_many_blood_counts(server, cards):
    platelets = [each | {"code": coded("platelets")} for each in long_chart()[1:]]
    low = [observation("haemoglobin", "2015-03-02", 9, "g/dL"), observation("ferritin", "2015-03-02", 8, "ng/mL")]
    with server([patient(gender="male"), *platelets, *(each | {"category": LAB} for each in low)]) as ehr:
        said = cards(ehr, codes_mapped=True, profile=getattr(ehr, "profile", "standard"))
        assert "haemoglobin 9" in said and said == cards(ehr, None)


@pytest.mark.parametrize("server", [EpicStub, OracleStub])
@pytest.mark.parametrize("codes_mapped", [False, True])
def test_an_old_anaemia_is_found_in_no_category(server, codes_mapped, cards):
    low = [observation("haemoglobin", "2015-03-02", 9, "g/dL"), observation("ferritin", "2015-03-02", 8, "ng/mL")]
    with server([patient(gender="male"), *long_chart(size=100)[1:], *low]) as ehr:
        for keys in ([], SEARCHES.keys() - {OTHER_RESULTS}):  # which is all that a vendor can prefetch
            assert "haemoglobin 9" in cards(ehr, keys, codes_mapped=codes_mapped, profile=ehr.profile)
    assert not ehr.refusals


def counts(code, *more):
    """A man with many results of this code, none of them recent."""
    old = [observation(code, str(date(2012, 1, 1) + timedelta(10 * n)), 90) for n in range(300)]
    return [patient(gender="male"), *(each | {"category": LAB} for each in (*reversed(old), *more))]


def only_issued(result):
    return {name: value for name, value in result.items() if name != "effectiveDateTime"} | {
        "issued": f"{result['effectiveDateTime']}T10:00:00Z"
    }


@pytest.mark.parametrize("server", [FhirStub, EpicStub, OracleStub])
def test_platelets_that_no_rule_asks_for_get_one_page(server, cards):
    with server(counts("platelets", positive("loinc|29771-3"))) as ehr:
        assert REFER in cards(ehr, codes_mapped=True, profile=getattr(ehr, "profile", "standard"))
    assert len(paths(ehr, "777-3")) == 1


@pytest.mark.parametrize("server", [FhirStub, EpicStub, OracleStub])
@pytest.mark.parametrize("code", ["platelets", "mcv"])
def test_a_seldom_read_result_is_found_when_a_rule_asks_for_it(server, code, cards):
    """The platelets show that there was a blood count, and the MCV rules out the model's red flag."""
    anaemia = [observation("haemoglobin", "2025-06-01", 11, "g/dL"), observation("ferritin", "2026-01-02", 9, "ng/mL")]
    others = [observation("loinc|29771-3", "2026-04-01", "result_negative"), *(anaemia if code == "mcv" else ())]
    result = only_issued(observation(code, "2026-01-02", 90, "fL" if code == "mcv" else "10*9/L"))
    profile = getattr(server, "profile", "standard")
    with server(counts(code, *others)) as ehr:
        without = cards(ehr, None, profile=profile)
    with server(counts(code, *others, result)) as ehr:
        assert cards(ehr, codes_mapped=True, profile=profile) == cards(ehr, None, profile=profile) != without


def test_a_chart_whose_platelets_are_put_off_is_assessed_once(cards):
    with (
        FhirStub(counts("platelets", positive("loinc|29771-3"))) as ehr,
        patch.object(fetch, "assess", wraps=assess) as spy,
    ):
        assert REFER in cards(ehr, codes_mapped=True)
    assert spy.call_count == 1


def test_nothing_is_put_off_for_a_caller_that_assesses_later():
    """What a clinician then enters may make a rule ask for them."""
    with FhirStub(counts("platelets", positive("loinc|29771-3"))) as ehr, patch.object(fetch, "assess") as spy:
        config = Config(ehr=(Ehr(name="any", fhir_base=ehr.base, codes_mapped=True),))
        record = fetch.read_from_server(ehr.base, "p", None, config, Settings(), TODAY)
    assert len([*record.passed_over, *record.entries()]) == len(ehr.resources[1:]) and not spy.called


def test_a_child_costs_a_mapped_site_only_the_searches_by_code(cards):
    with FhirStub([patient("2020-01-01")]) as ehr:
        assert not cards(ehr, codes_mapped=True)
    assert len(ehr.seen) == 2 + len(paths(ehr, "&code="))


def test_results_that_were_put_off_and_then_come_too_late_are_not_taken_for_none(cards):
    with FhirStub(counts("platelets", observation("loinc|29771-3", "2026-04-01", "result_negative"))) as ehr:
        ehr.script("date=", lambda handler: time.sleep(1.5))
        assert "could not read laboratory results" in cards(ehr, seconds=1, codes_mapped=True)


def test_on_a_server_that_ignores_codes_nothing_is_put_off(cards):
    """Its searches have one first page, and here the one for platelets answers first and stands in for the others."""
    with FhirStub(long_chart(positive("loinc|29771-3", "2016-05-20")), ignores=["code"]) as ehr:
        ehr.script("777-3", None)
        ehr.script("code=", lambda handler: (time.sleep(0.1), ehr.answer(handler)))
        assert REFER in cards(ehr, codes_mapped=True)


def test_results_that_are_put_off_are_not_read_one_by_one_from_their_panels(cards):
    results, names = [observation(code, "2011-03-02", 90) for code in ("mcv", "haemoglobin")], ("MCV", "Hemoglobin")
    listed = [{"reference": f"Observation/{r['id']}", "display": n} for r, n in zip(results, names, strict=True)]
    with EpicStub([*counts("mcv"), report("blood_count", "2011-03-02", result=listed), *results]) as ehr:
        cards(ehr, codes_mapped=True, profile="epic")
    assert [path.rpartition("/")[2] for path in paths(ehr, "Observation/")] == [results[1]["id"]]


def test_a_search_by_code_is_made_once_and_finds_a_result_with_no_category(cards):
    with EpicStub([patient(), positive("loinc|29771-3")]) as ehr:
        assert REFER in cards(ehr, codes_mapped=True, profile="epic")
    assert len(paths(ehr, "29771-3")) == 1


@pytest.mark.parametrize("status", [403, 414])
def test_a_server_that_refuses_the_codes_is_searched_without_them(status, cards):
    with FhirStub(long_chart(positive())) as ehr:
        ehr.script("p&_count=200&code=", status)
        said = cards(ehr, codes_mapped=True)
    assert REFER in said and "partly read" not in said
