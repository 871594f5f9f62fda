"""Counts of chart openings, which name no patient."""

from functools import cache
from random import getrandbits

from sqlalchemy import ColumnElement, Connection, func, select

from cds_service.store import schema
from cds_service.store.cards import CardFilter
from cds_service.store.database import insert
from cds_service.store.prepared import Prepared

_PERIOD_SECONDS = 900
_SHARD_BITS = 3
_rows = schema.openings.c


def add(connection: Connection, ehr: str, service: str, now: int) -> None:
    row = {"start": now - now % _PERIOD_SECONDS, "ehr": ehr, "service": service, "shard": getrandbits(_SHARD_BITS)}
    _add_one(connection.dialect.name).write(connection, row | {"calls": 1})


def by_service(connection: Connection, chosen: CardFilter) -> dict[str, int]:
    counts = select(_rows.service, func.sum(_rows.calls)).where(*_within(chosen)).group_by(_rows.service)
    return {service: int(calls) for service, calls in connection.execute(counts)}


def first_and_last(connection: Connection, chosen: CardFilter) -> tuple[int, int] | None:
    first, last = connection.execute(select(func.min(_rows.start), func.max(_rows.start)).where(*_within(chosen))).one()
    return None if first is None else (first, last)


def _within(chosen: CardFilter) -> list[ColumnElement[bool]]:
    found = [] if chosen.ehr is None else [_rows.ehr == chosen.ehr]
    found += [] if chosen.start is None else [_rows.start >= chosen.start]
    return found + ([] if chosen.end is None else [_rows.start <= chosen.end])


@cache
def _add_one(dialect: str) -> Prepared:
    key = list(schema.openings.primary_key)
    add = insert(dialect, schema.openings)
    return Prepared(add.on_conflict_do_update(index_elements=key, set_={"calls": _rows.calls + 1}))
