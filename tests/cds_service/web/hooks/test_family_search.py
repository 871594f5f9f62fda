"""A family history that the site does not offer stops nothing. One that it fails to give is never silence."""

import pytest

from cds_service.config.schema import Ehr
from cds_service.ehr.search import Search
from cds_service.ehr.walk import Splitting
from cds_service.pathways.assess import assess
from tests.cds_service.pathways.bowel_surveillance.charts import relative, settings
from tests.charts import TODAY, patient, record
from tests.service import view

YOUNG = patient("1985-01-01")


def outcome(code):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": code}]}


@pytest.mark.parametrize(
    ("answer", "topics"),
    [
        ({}, []),
        ({"familyHistory": outcome("forbidden")}, []),
        ({"familyHistory": outcome("not-supported")}, []),
        ({"familyHistory": outcome("exception")}, ["incomplete"]),
        ({"familyHistory": outcome("timeout")}, ["incomplete"]),
        ({"familyHistory": {"resourceType": "Bundle", "type": "searchset", "total": 1}}, ["incomplete"]),
    ],
)
def test_as_a_prefetch(service, answer, topics):
    call = view([YOUNG, relative("FTH", 44)])
    del call["prefetch"]["familyHistory"]
    call["prefetch"] |= answer
    assert [card["source"]["topic"]["code"] for card in service.cards(call)] == topics


@pytest.mark.parametrize(("status", "stops"), [(400, False), (403, False), (404, False), (500, True), (None, True)])
def test_as_a_search(status, stops):
    whole = record(YOUNG)
    splitting = Splitting(TODAY, int, float, sample=lambda: None)
    search = Search("familyHistory", Ehr(name="any", fhir_base=""), whole, splitting, with_labs=False, puts_off=True)
    search.begin()
    while not search.is_done:
        search.refuse(*next(iter(search.unfinished())), "it failed", status)
    assert [each.status == "incomplete" for each in assess(whole, settings(), TODAY)] == [stops, stops]
