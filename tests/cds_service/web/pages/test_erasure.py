"""What becomes of a patient's open launches when she is erased."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from flask import request

from cds_service.config.schema import Storage
from cds_service.store import Store, launches, patients, schema
from cds_service.web.app import create_app
from tests.cds_service.web.pages.browsing import SURVIVOR, Launch, filled
from tests.charts import example
from tests.feedback import count, rows

HER, OTHER = "survivor-neck-radiation", "survivor-middle-band"
FACTS = f"{SURVIVOR}/facts"


@pytest.fixture
def store(storage, tmp_path):
    return Store(Storage(url=storage["url"]) if "url" in storage else Storage(file=tmp_path / "store.sqlite"))


@pytest.fixture
def launch(site, store, ehr):
    site = replace(site, store=store)

    def opened(name, replaces=None):
        person, *rest = example(name)
        link = [{"type": "replaces", "other": {"reference": f"Patient/{replaces}"}}] if replaces else []
        return Launch(create_app(site), site, ehr, [person | {"link": link}, *rest])

    yield opened
    ehr.intercept = None


def erase(store, ehr, id):
    with store.writing() as connection:
        patients.erase(connection, ehr.base, [id])


def holds_nothing(store):
    return not count(store, schema.launches) and not any(row.id for row in rows(store, schema.patients))


@pytest.mark.parametrize("id", [HER, "her-old-id"])
def test_erasure_ends_her_launches_and_no_others(launch, store, ehr, id):
    other = launch(OTHER)
    other.get()
    before = rows(store, schema.launches)
    app, unused = launch(HER, replaces="her-old-id"), launch(HER, replaces="her-old-id")
    form = filled(app.get(FACTS), alkylating_agent="no")
    assert "is saved in the EHR" in app.save(SURVIVOR).text
    assert HER not in str(rows(store, schema.launches))
    erase(store, ehr, id)
    for page in (app.get(), app.get(f"{SURVIVOR}/what-if"), app.post(FACTS, form), unused.get()):
        assert page.status_code == 403 and "Lindqvist" not in page.text
    assert rows(store, schema.launches) == before and not any(row.id for row in rows(store, schema.patients))
    assert other.get().status_code == 200


@pytest.mark.parametrize("writes", ["a snapshot", "a link", "an entry", "a receipt"])
def test_a_request_that_is_under_way_does_not_write_her_back(launch, store, ehr, writes, monkeypatch):
    app = launch(HER, replaces="her-old-id" if writes == "a link" else None)

    def erase_at(method):
        ehr.intercept = lambda: erase(store, ehr, HER) if request.method == method else None

    if writes == "an entry":
        add = store.add_entries
        monkeypatch.setattr(store, "add_entries", lambda *given: erase(store, ehr, HER) or add(*given))
        page = app.fill(FACTS, alkylating_agent="no")
    elif writes == "a receipt":
        erase_at("POST")
        page = app.save(SURVIVOR)
    else:
        erase_at("GET")
        page = app.get()
    assert page.status_code == 403 and holds_nothing(store)


def test_erasure_waits_for_a_write_that_has_begun_and_then_takes_it(launch, store, ehr):
    marker = launch(HER).session.marker
    with ThreadPoolExecutor() as pool:
        with store.writing() as connection:
            launches.hold_open(connection, marker)
            erasing = pool.submit(erase, store, ehr, HER)
            with pytest.raises(TimeoutError):
                erasing.result(0.3)
            patients.locked_or_added(connection, ehr.base, HER)
        erasing.result()
    assert holds_nothing(store)
