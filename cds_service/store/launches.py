"""The short-lived rows of SMART launches, which come here already encrypted.

An open launch has a *marker*, an empty row by which erasure finds it. The launch writes only while that row is there.
"""

import os
import time
from collections.abc import Sequence
from hashlib import blake2b

from sqlalchemy import ColumnElement, Connection, delete, select

from cds_service.store import schema, sealing
from cds_service.store.database import Database, insert, insert_if_new

_TRIAL_BYTES = 256 << 10  # more than a usual call writes
_rows = schema.launches.c


class LaunchEndedError(Exception):
    """The launch was closed, or its patient erased."""


def put(store: Database, id: str, sealed: bytes, expires: int, marker: str | None = None) -> None:
    content = {"sealed": sealed, "expires": expires}
    upsert = insert(store.engine.name, schema.launches).on_conflict_do_update(index_elements=["id"], set_=content)
    with store.writing() as connection:
        hold_open(connection, marker)
        connection.execute(upsert, content | {"id": id})


def claim(store: Database, id: str, sealed: bytes, expires: int, marker: str | None = None) -> bool:
    """Puts it unless the id is taken. True for one caller only, whichever worker or host asks."""
    add = insert_if_new(store.engine.name, schema.launches)
    with store.writing() as connection:
        hold_open(connection, marker)
        return connection.execute(add, {"id": id, "sealed": sealed, "expires": expires}).first() is not None


def get(store: Database, id: str) -> bytes | None:
    with store.reading() as connection:
        sealed: bytes | None = connection.scalar(select(_rows.sealed).where(_current(id)))
    return sealed


def take(store: Database, id: str) -> bytes | None:
    """Gets it and deletes it, in one step."""
    with store.writing() as connection:
        sealed: bytes | None = connection.scalar(delete(schema.launches).where(_current(id)).returning(_rows.sealed))
    return sealed


def try_writing(store: Database) -> None:
    """Raises what a call would, unless the store has room. Its one row has already expired, so pruning removes it."""
    put(store, "trial", os.urandom(_TRIAL_BYTES), 0)


def prefix_for(ehr: str, patient_id: str) -> str:
    """Starts the id of any row that is about a patient and outlives its launch, so that erasure can find it."""
    return blake2b(f"{ehr} {patient_id}".encode(), digest_size=8).hexdigest() + ":"


def marker_for(ehr: str, patient_id: str, prefix: str) -> str:
    """`prefix` starts the id of each of the launch's rows. Of the patient it has only a bucket, which names nobody."""
    return f"{sealing.bucket(f'{ehr} {patient_id}')}/{prefix}"


def hold_open(connection: Connection, marker: str | None) -> None:
    """Raises LaunchEndedError, or else keeps the launch from being ended until this transaction is over."""
    if marker and not connection.scalar(select(_rows.id).where(_rows.id == marker).with_for_update(read=True)):
        raise LaunchEndedError


def end(connection: Connection, marker: str) -> int:
    """Deletes each launch whose marker starts so. The marker goes first, which waits for a write that is under way."""
    markers = _delete_from(connection, marker)
    return len(markers) + sum(len(_delete_from(connection, each.partition("/")[2])) for each in markers)


def erase(connection: Connection, ehr: str, patient_id: str) -> int:
    ended = end(connection, marker_for(ehr, patient_id, ""))
    return ended + len(_delete_from(connection, prefix_for(ehr, patient_id)))


def _delete_from(connection: Connection, start: str) -> Sequence[str]:
    return connection.scalars(delete(schema.launches).where(_rows.id.startswith(start)).returning(_rows.id)).all()


def _current(id: str) -> ColumnElement[bool]:
    return (_rows.id == id) & (_rows.expires > int(time.time()))
