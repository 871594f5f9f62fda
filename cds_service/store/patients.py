"""Patients' rows: finding and adding them, the links between merged ones, and erasure."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, delete, exists, false, func, or_, select, true, union, update

from cds_service.store import launches, schema, sealing
from cds_service.store.database import insert_if_new
from cds_service.store.prepared import Prepared

_patients, _links = schema.patients.c, schema.links.c
NAMED = _patients.bucket == bindparam("bucket"), _patients.ehr == bindparam("ehr"), _patients.id == bindparam("id")
_LOCK = Prepared(select(_patients.number, _patients.key).where(*NAMED).with_for_update(key_share=True))
_ADD = Prepared(schema.patients.insert())
_LINKED = union(
    *(
        select(_patients.id, stated).where(near == bindparam("number"), far == _patients.number)
        for near, far, stated in ((_links.patient, _links.other, true()), (_links.other, _links.patient, false()))
    )
)
_HOLDERS = (schema.cards.c.patient, schema.entries.c.patient, schema.quiet.c.patient, _links.patient, _links.other)


class PatientRow(NamedTuple):
    number: int
    key: bytes


def naming(ehr: str, id: str) -> dict[str, object]:
    """The values for `NAMED`."""
    return {"bucket": sealing.bucket(id), "ehr": ehr, "id": id}


def locked(connection: Connection, ehr: str, id: str) -> PatientRow | None:
    """The patient's row, which no other transaction can lock or blank until this one ends."""
    rows = _LOCK.rows(connection, naming(ehr, id))
    return PatientRow(*rows[0]) if rows else None


def locked_or_added(connection: Connection, ehr: str, id: str) -> PatientRow:
    if row := locked(connection, ehr, id):
        return row
    if connection.dialect.name != "sqlite":  # which has one writer at a time
        connection.execute(select(func.pg_advisory_xact_lock(sealing.bucket(id))))
        if row := locked(connection, ehr, id):
            return row
    key = sealing.new_key()
    return PatientRow(_ADD.add(connection, naming(ehr, id) | {"key": key}), key)


def linked(connection: Connection, number: int) -> list[tuple[str, bool]]:
    """Each id that is merged with this patient's, and whether it is this one that says so."""
    return [(id, bool(stated)) for id, stated in connection.execute(_LINKED, {"number": number})]


def relink(connection: Connection, ehr: str, id: str, added: Collection[str], withdrawn: Collection[str]) -> None:
    """Adds and withdraws a Patient's links. One withdrawn was a wrong merge, so the other side's word goes too."""
    numbers = {each: locked_or_added(connection, ehr, each).number for each in sorted({id, *added, *withdrawn})}
    ends = (_links.patient, _links.other), (_links.other, _links.patient)
    parted = [numbers[other] for other in withdrawn]
    connection.execute(delete(schema.links).where(or_(*(and_(a == numbers[id], b.in_(parted)) for a, b in ends))))
    for other in added:
        row = {"patient": numbers[id], "other": numbers[other]}
        connection.execute(insert_if_new(connection.dialect.name, schema.links), row).all()
    blank_if_unused(connection, parted)


def erase(connection: Connection, ehr: str, patient_ids: Iterable[str]) -> tuple[list[str], dict[str, int]]:
    """Returns every id that these patients went by, and how many rows each table lost. Feedback goes with its card."""
    ids, numbers, launch_rows = list(dict.fromkeys(patient_ids)), [], 0
    for id in ids:  # which grows as links are followed
        launch_rows += launches.erase(connection, ehr, id)  # first, so that no launch adds her row after we have looked
        if row := locked(connection, ehr, id):
            numbers.append(row.number)
            ids += {other for other, _ in linked(connection, row.number)}.difference(ids)
    theirs = select(schema.cards.c.number).where(schema.cards.c.patient.in_(numbers))
    lost = {"showings": connection.execute(delete(schema.showings).where(schema.showings.c.card.in_(theirs))).rowcount}
    connection.execute(delete(schema.cards).where(schema.cards.c.patient.in_(numbers)))
    for table in (schema.entries, schema.quiet, schema.links):
        lost[table.name] = connection.execute(delete(table).where(table.c.patient.in_(numbers))).rowcount
    blank_if_unused(connection, numbers)
    return ids, lost | {"launches": launch_rows}


def lock_numbers(connection: Connection, numbers: Collection[int]) -> None:
    chosen = select(_patients.number).where(_patients.number.in_(numbers)).order_by(_patients.number)
    connection.execute(chosen.with_for_update(key_share=True)).all()


def blank_if_unused(connection: Connection, numbers: Collection[int]) -> None:
    """Drops the id and key of each of these locked patients for whom nothing is stored."""
    unused = (~exists().where(holder == _patients.number) for holder in _HOLDERS)
    blank = dict.fromkeys(("bucket", "ehr", "id", "key"))
    connection.execute(update(schema.patients).where(_patients.number.in_(numbers), *unused).values(blank))
