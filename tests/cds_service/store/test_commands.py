import json
import random
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import psycopg
import pytest
from sqlalchemy import update

from cds_service.config.schema import Storage
from cds_service.pathways import PATHWAYS
from cds_service.store import Store, backup, cards, launches, schema, sealing, upkeep
from cds_service.store.audit import FORMAT, decode_audit
from tests.charts import example
from tests.feedback import ENTRY, count, holds, oncocds, overridden, positive_fit, rows, run_sql, tell
from tests.service import FHIR_BASE, in_process, trusted, view, wait_until, write_config

KEPT = (schema.showings, schema.outcomes, schema.quiet, schema.entries, schema.links)


@pytest.fixture
def service(tmp_path, storage):
    return in_process(tmp_path, store=storage, time_zone="Pacific/Auckland")


def fill(service, id="p", **links):
    [card] = service.cards(view(positive_fit(id, **links)))
    tell(service, overridden(card, overrideReason={"userComment": f"About {id}"}))
    service.site.store.add_entries(FHIR_BASE, id, [msgspec.structs.replace(ENTRY, author=f"Doctor of {id}")])


def content(store):
    return [rows(store, table) for table in (*schema.RECORDS, schema.parameter_files)]


def test_explain_uses_the_parameters_and_options_of_the_day(storage, tmp_path):
    model = "thyroid-nodal-metastasis"
    own = msgspec.structs.replace(PATHWAYS[model].model.shipped, standing="site", version="ours-7")
    (tmp_path / "own.json").write_bytes(own.to_json())
    service = in_process(tmp_path, store=storage, models={model: {"parameters": "own.json", "threshold": 0.2}})
    [card] = service.cards(view(example("nodal-high-risk")), model)
    tell(service, overridden(card, "not-appropriate"))
    (tmp_path / "own.json").unlink()
    write_config(tmp_path, store=storage, models={model: {"enabled": False, "threshold": 0.99}})
    text = oncocds(tmp_path, "explain", card["uuid"].upper())
    for part in (
        card["summary"],
        "site, version ours-7",
        "[Observation/nodal-high-risk-",
        "not-appropriate; by Practitioner/doctor",
    ):
        assert part in text
    assert text.endswith("the result is the same.\n")

    store = service.site.store
    [patient], [row] = rows(store, schema.patients), rows(store, schema.cards)
    audit = json.loads(sealing.unseal(patient.key, row.audit))

    def tamper(content):
        run_sql(store, update(schema.cards).values(audit=sealing.seal(patient.key, json.dumps(content).encode())))

    audit["assessments"][0]["estimate"]["value"] += 1e-6  # as another processor may round it
    tamper(audit)
    assert oncocds(tmp_path, "explain", card["uuid"]).endswith("the result is the same.\n")
    audit["assessments"][0]["estimate"]["value"] += 1e-5
    tamper(audit)
    assert "DIFFERENT.\n  estimate was" in oncocds(tmp_path, "explain", card["uuid"], exit_code=1)
    tamper(audit | {"format": FORMAT + 1})
    assert "newer release" in oncocds(tmp_path, "explain", card["uuid"], exit_code=1)
    assert "no such card" in oncocds(tmp_path, "explain", "123", exit_code=1)


def test_explain_says_what_could_not_be_read(service, tmp_path):
    [card] = service.cards(view(example("bowel-low-risk"), keys=("patient", "conditions")))
    assert "Could not read laboratory results" in oncocds(tmp_path, "explain", card["uuid"])
    assert json.loads(oncocds(tmp_path, "explain", card["uuid"], "--json"))["same"] is None


def test_audit_records_of_format_1_still_open(service, tmp_path):
    """The file was written by release 0.1.0. It stands for sites' stores, so it is never made again."""
    for line in Path(__file__).with_name("audits-format-1.ndjson").read_text().splitlines():
        frozen = json.loads(line)
        audit = decode_audit(json.dumps(frozen["audit"]))
        assert holds(json.loads(msgspec.json.encode(audit)), frozen["audit"])
        service.site.store.record_call(FHIR_BASE, audit.uuid, [cards.Showing(audit, "shown")])
        if frozen["parameters"]:
            run_sql(service.site.store, schema.parameter_files.insert().values(frozen["parameters"]))
        tell(service, overridden({"uuid": audit.uuid}))
        text = oncocds(tmp_path, "explain", audit.uuid, exit_code=None)  # its advice may since have changed
        assert audit.summary in text and "overridden" in text and "cannot be computed" not in text


def test_erase_takes_merged_ids_and_leaves_no_trace(service, storage, tmp_path):
    store = service.site.store
    for n in range(8):
        fill(service, f"kept-{n}")
        service.cards(view(positive_fit("gone-old")))
    fill(service, "gone-old")
    service.cards(view(positive_fit("gone-mid", replaces="gone-old")))
    service.cards(view(positive_fit("gone-new", replaces="gone-mid")))
    store.add_entries("https://other.example.org", "kept-0", [ENTRY])
    files = list(tmp_path.glob("store.sqlite*"))
    assert "url" in storage or any(b"gone-" in file.read_bytes() for file in files)

    oncocds(tmp_path, "store", "erase", "gone-new", exit_code=1)  # not confirmed
    assert "gone-old" in oncocds(tmp_path, "store", "erase", "Patient/gone-new", "kept-0", "--yes")
    assert "gone-" not in str(content(store)) and not any(b"gone-" in file.read_bytes() for file in files)
    assert [count(store, table) for table in KEPT] == [7, 7, 7, 8, 0]
    assert "Nothing is stored" in oncocds(tmp_path, "store", "erase", "gone-new", "--yes")
    assert not service.cards(view(positive_fit("kept-1")))


def test_no_copy_of_an_erased_id_or_key_is_left_in_any_page(storage, tmp_path, request):
    """Ids of many lengths arrive out of order, so that pages split and rows would move if they could."""
    store, chance = in_process(tmp_path, store=storage).site.store, random.Random(1)
    ids = [f"{chance.getrandbits(64):x}" * chance.randint(1, 4) for _ in range(400)]
    for id in ids:
        store.add_entries(FHIR_BASE, id, [ENTRY])
    receipt = launches.prefix_for(FHIR_BASE, ids[0])
    for name in "ab":
        launches.put(store, receipt + name, b"saved", 2**40)
    run_sql(store, "ANALYZE launches")
    keys = {row.id: row.key for row in rows(store, schema.patients)}

    def on_disk():
        if "url" not in storage:  # through another process, since closing the file here would drop SQLite's locks
            return subprocess.check_output(["cat", *tmp_path.glob("store.sqlite*")])
        run_sql(store, "CHECKPOINT")
        with store.reading() as connection:
            read = "SELECT pg_read_binary_file(pg_relation_filepath(%s))"
            tables = "patients", "launches", "launches_pkey", "pg_statistic"
            log = "SELECT rtrim(pg_read_binary_file('pg_wal/' || name), '\\x00') FROM pg_ls_waldir()"
            files = [connection.exec_driver_sql(read, (table,)).scalar() for table in tables]
            return b"".join([*files, *connection.exec_driver_sql(log).scalars()])

    for gone in (ids[::2], ids[1::4]):
        assert all(keys[id] in content for content in [on_disk()] for id in gone)
        oncocds(tmp_path, "store", "erase", *gone, "--yes")
        content = on_disk()
        assert not [id for id in gone if id.encode() in content or keys[id] in content]
        assert receipt.encode() not in content
    assert store.entries(FHIR_BASE, [ids[3]]) == [ENTRY]


def test_erase_says_so_where_it_may_not_overwrite_postgresqls_log(postgres, tmp_path):
    url = postgres.new_database()
    schema_name = url.rpartition("%3D")[2]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {schema_name} LOGIN; GRANT ALL ON SCHEMA {schema_name} TO {schema_name}")
        store = in_process(tmp_path, store={"url": url.replace("//test@", f"//{schema_name}@")}).site.store
        store.add_entries(FHIR_BASE, "gone", [ENTRY])
        assert "log still holds old copies, because this user may not" in oncocds(
            tmp_path, "store", "erase", "gone", "--yes", exit_code=3
        )
        assert not count(store, schema.entries)
        connection.execute(f"GRANT pg_checkpoint TO {schema_name}")
        connection.execute(f"GRANT EXECUTE ON FUNCTION pg_switch_wal, pg_ls_waldir TO {schema_name}")
        assert "old copies" not in oncocds(tmp_path, "store", "erase", "gone", "--yes")


def test_erase_exits_with_3_if_a_long_read_never_ends(service, tmp_path, monkeypatch):
    fill(service, "gone")
    monkeypatch.setattr("cds_service.store.upkeep.scrub", lambda *_: False)
    assert "old copies remain" in oncocds(tmp_path, "store", "erase", "gone", "--yes", exit_code=3)


def test_erase_outwaits_a_long_read_while_calls_go_on(service, tmp_path):
    fill(service, "gone")
    store = service.site.store
    with ThreadPoolExecutor() as pool:
        with store.backend.snapshot() as reader:
            reader.execute(schema.patients.select()).all()
            erasing = pool.submit(oncocds, tmp_path, "store", "erase", "gone", "--yes")
            wait_until(lambda: not count(store, schema.entries))
            assert not upkeep.scrub(store, 0)
            assert service.cards(view(positive_fit())) and not erasing.done()
        assert "Erased gone" in erasing.result()


def test_erase_does_not_guess_the_ehr(tmp_path):
    in_process(tmp_path, ehr=[trusted(tmp_path), {"name": "other", "fhir_base": "http://127.0.0.1:1/other"}])
    assert "one of: main, other" in oncocds(tmp_path, "store", "erase", "p", "--yes", exit_code=2)


def test_a_backup_restores_the_store_and_lets_no_token_be_used_again(service, tmp_path):
    store, file = service.site.store, tmp_path / "backup"
    fill(service, "a", replaces="b")
    before = content(store)
    oncocds(tmp_path, "store", "backup", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "overwrites nothing" in oncocds(tmp_path, "store", "backup", file, exit_code=1)
    fill(service, "c")
    store.claim_token("used", 2**40)
    assert "--replace" in oncocds(tmp_path, "store", "restore", file, exit_code=1)
    oncocds(tmp_path, "store", "restore", file, "--replace")
    assert content(store) == before and not store.claim_token("used", 2**40)
    fill(service, "c")


def test_a_backup_moves_a_store_between_the_databases(postgres, tmp_path):
    fill(service := in_process(tmp_path), "a", replaces="b")
    for n, storage in enumerate([{"url": postgres.new_database()}, {"file": "again.sqlite"}]):
        oncocds(tmp_path, "store", "backup", tmp_path / str(n))
        moved = in_process(tmp_path, store=storage).site.store
        oncocds(tmp_path, "store", "restore", tmp_path / str(n))
        assert content(moved) == content(service.site.store)


def test_a_backup_of_postgresql_is_of_one_moment_while_calls_go_on(postgres, tmp_path, monkeypatch):
    fill(service := in_process(tmp_path, store={"url": postgres.new_database()}))
    before, after_a_table, ids = content(service.site.store), backup.resume_numbering, iter("abcdefghijkl")

    def after_a_call(*arguments):
        with ThreadPoolExecutor() as pool:
            pool.submit(fill, service, next(ids)).result()
        return after_a_table(*arguments)

    monkeypatch.setattr(backup, "resume_numbering", after_a_call)
    oncocds(tmp_path, "store", "backup", tmp_path / "backup")
    assert content(Store(Storage(file=tmp_path / "backup"))) == before != content(service.site.store)


def test_a_bad_file_never_harms_the_store(service, tmp_path):
    fill(service)
    oncocds(tmp_path, "store", "backup", good := tmp_path / "good")
    fill(service, "q")
    before, whole, file = content(service.site.store), good.read_bytes(), tmp_path / "bad"
    faults = [b"", b"Some notes. " * 100, whole[: len(whole) // 2], whole[:8192] + bytes(len(whole) - 8192)]
    faults += ["UPDATE entries SET entry = x'00'", "UPDATE outcomes SET comment = x'00'"]
    faults += ["UPDATE alembic_version SET version_num = '9999'", "DROP TABLE links", "DELETE FROM cards"]
    faults += ["UPDATE cards SET audit = substr(audit, 2)", "UPDATE quiet SET until = 'soon'"]
    for fault in faults:
        file.write_bytes(fault if isinstance(fault, bytes) else whole)
        if isinstance(fault, str):
            with closing(sqlite3.connect(file, isolation_level=None)) as connection:
                connection.execute(fault)
        assert "the store is unchanged" in oncocds(tmp_path, "store", "restore", file, "--replace", exit_code=1)
        assert content(service.site.store) == before
    assert service.site.store.entries(FHIR_BASE, ["q"])


def test_a_missing_store_is_not_taken_for_an_empty_one(tmp_path):
    write_config(tmp_path)
    assert "there is no store at" in oncocds(tmp_path, "store", "backup", tmp_path / "backup", exit_code=1)
    assert not list(tmp_path.glob("*.sqlite"))
