"""The store, as the service uses it. Each method is one short transaction, so none is ever held across a fetch."""

import time
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property

import msgspec
from sqlalchemy import select, union

from cds_service.config.addresses import normal_form
from cds_service.config.schema import Config
from cds_service.store import cards, feedback, history, launches, openings, patients, schema, sealing
from cds_service.store.database import Database, insert, insert_if_new
from cds_service.store.errors import failures_named
from cds_service.store.prepared import Prepared
from mappers.covariates import ClinicianEntry


class Store(Database):
    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(select(schema.parameter_files.c.digest).limit(1)).all()

    @cached_property
    def _claim(self) -> Prepared:
        return Prepared(insert(self.engine.name, schema.used_tokens).on_conflict_do_nothing())

    def claim_token(self, digest: str, expires: int) -> bool:
        """True the first time only, whichever worker or host asks. It is on the disk at this thread's next sync."""
        with self.backend.turn(writes=True) as connection:
            return bool(self._claim.write(connection, {"digest": digest, "expires": expires}))

    def keep_parameters(self, content: bytes) -> str:
        """Stores a model's parameters or options once, so that a card can be computed again. Returns their digest."""
        row = {"digest": sealing.digest(content).hex(), "content": content.decode()}
        with self.writing() as connection:
            connection.execute(insert_if_new(self.engine.name, schema.parameter_files), row).all()
        return row["digest"]

    def recall(self, ehr: str, patient_ids: Sequence[str], today: date, marker: str | None = None) -> history.History:
        """`patient_ids` are a Person's, as the EHR has just sent them: its own, then those that it is merged with.

        The links are remembered, since the other Patient may not state them. A launch gives its `marker`.
        """
        id, stated = patient_ids[0], set(patient_ids) - {patient_ids[0]}
        with self.reading() as connection:
            found = history.recall(connection, ehr, patient_ids, today)
        if (known := found.stated_links) != stated:
            with self.writing() as connection:
                launches.hold_open(connection, marker)
                patients.relink(connection, ehr, id, added=stated - known, withdrawn=known - stated)
                found = history.recall(connection, ehr, patient_ids, today)
        return found

    def entries(self, ehr: str, patient_ids: Sequence[str], marker: str | None = None) -> list[ClinicianEntry]:
        return self.recall(ehr, patient_ids, date.max, marker).entries

    def all_entries(self, ehr: str) -> Iterator[tuple[str, ClinicianEntry]]:
        """Each entry, under every id that would recall it."""
        holders = union(*map(select, (schema.entries.c.patient, schema.links.c.patient, schema.links.c.other)))
        rows = schema.patients.c
        with failures_named(self.name), self.backend.snapshot() as connection:
            for id in connection.scalars(select(rows.id).where(rows.ehr == ehr, rows.number.in_(holders))).all():
                yield from ((id, entry) for entry in history.recall(connection, ehr, [id]).entries)

    def add_entries(self, ehr: str, id: str, entries: Sequence[ClinicianEntry], marker: str | None = None) -> None:
        if entries:
            with self.writing() as connection:
                launches.hold_open(connection, marker)
                number, key = patients.locked_or_added(connection, ehr, id)
                rows = [{"patient": number, "entry": sealing.seal(key, msgspec.json.encode(item))} for item in entries]
                connection.execute(schema.entries.insert(), rows)

    def record_call(
        self,
        ehr: str,
        id: str,
        showings: Sequence[cards.Showing],
        opened_by: str | None = None,
        orders: Sequence[history.AcceptedOrder] = (),
    ) -> None:
        """All or none of: a call's cards, the service's count of chart openings, and accepted orders' new states."""
        if showings or opened_by or orders:
            with self.writing() as connection:
                now = int(time.time())
                if showings:
                    cards.add(connection, ehr, id, showings, now, counted=bool(opened_by))
                for order in orders:
                    feedback.set_state(connection, order)
                if opened_by:
                    openings.add(connection, ehr, opened_by, now)

    def add_outcomes(
        self, ehr: str, outcomes: Sequence[feedback.CardOutcome], today: date, quieted: feedback.QuietRule
    ) -> int:
        """All or none. Returns how many named a card that this EHR was not shown."""
        with self.writing() as connection:
            # In one order, so that two batches that overlap take their locks alike.
            return sum(not feedback.add_outcome(connection, ehr, item, today, quieted) for item in sorted(outcomes))

    def card(self, uuid: str) -> cards.StoredCard | None:
        with self.backend.snapshot() as connection:
            found = list(cards.stored_cards(connection, cards.with_uuid(uuid)))
        return found[0] if found else None

    def clear(self) -> None:
        """Forgets every patient and launch."""
        with self.writing() as connection:
            for table in (*reversed(schema.RECORDS), schema.launches):
                connection.execute(table.delete())


def stored_entries(config: Config, fhir_base: str | None, patient_ids: Sequence[str]) -> list[ClinicianEntry]:
    """For a command that reads an EHR's data: the one named, or else the site's only one."""
    base = fhir_base or (config.ehr[0].fhir_base if len(config.ehr) == 1 else None)
    if not base or not config.store.exists():
        return []
    store = Store(config.store)
    with failures_named(store.name), store.reading() as connection:
        return history.recall(connection, normal_form(base) or "", patient_ids).entries
