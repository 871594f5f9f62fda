"""The patient of one launch, assessed by every pathway."""

import time
from collections.abc import Sequence
from datetime import date, timedelta
from hashlib import blake2b
from typing import Any, Literal

import msgspec
from flask import url_for
from werkzeug.exceptions import BadGateway, Forbidden

from cds_service.pathways.assess import assess
from cds_service.pathways.assessment import Assessment
from cds_service.web.pages.typed_values import EARLIEST
from cds_service.web.site import Site
from cds_service.web.smart.session import current_session
from mappers.chart import Chart
from mappers.covariates import ClinicianEntry
from mappers.dates import Span, years_between
from mappers.reading.person import Person
from mappers.reading.record import ChartError, Record

FRESH_SECONDS = 30
SILENT = "This site is trying oncocds in silent mode, so no advice is shown here. That is not an all-clear."
_DRAFT_LASTS = timedelta(days=30)  # an older one was abandoned

Freshness = Literal["now", "recent", "any"]  # how lately the chart must have been read


class PatientDetails(msgspec.Struct):
    id: str
    ids: Sequence[str]  # with those that it is merged with
    reference: str
    name: str
    record_number: str
    birth: Span | None
    female: bool | None
    deceased: bool

    @classmethod
    def of(cls, who: Person, today: date) -> "PatientDetails":
        return cls(
            who.id, who.ids, who.reference, who.name, who.record_number, who.birth, who.female, who.has_died(today)
        )


class Snapshot(msgspec.Struct):
    """What a launch keeps between pages, so that a what-if needs no fetch. Of a report, that is only the quotes."""

    person: PatientDetails
    assessments: dict[str, Assessment]
    drafts: dict[str, str]  # by concept, the name of a suggested order that waits in the chart to be signed
    basis: str  # a digest of all but the chart that went into it
    read_at: float


def digest(shown: object) -> str:
    """Goes with a form, so that its action can be refused if this is no longer what stands."""
    return blake2b(msgspec.json.encode(shown), digest_size=12).hexdigest()


class LaunchContext:
    _record: Record | None = None

    def __init__(self, site: Site, freshness: Freshness = "recent") -> None:
        self._store, self.session = site.store, current_session(site)
        self.settings, self.today = self.session.tenant.settings, site.today()
        self.silenced = site.silenced(self.session.tenant, self.session.user_reference)
        self._models = [id for id in self.settings.setups if id not in self.silenced]
        if not self._models:
            raise Forbidden(SILENT)
        kept = None if freshness == "now" else self.session.snapshot(Snapshot)
        if kept and freshness == "recent" and time.time() - kept.read_at >= FRESH_SECONDS:
            kept = None
        self.person = kept.person if kept else PatientDetails.of(self.record.person, self.today)
        self.entries = self._stored_entries()
        self.snapshot = kept if kept and kept.basis == self._basis() else self._assess()

    @property
    def record(self) -> Record:
        """The chart, which the first use reads from the EHR.

        It is no `cached_property`, which on Python 3.11 would hold one lock for all launches while the EHR answers.
        """
        try:
            self._record = self._record or self.session.record()
            return self._record
        except ChartError as error:
            raise BadGateway(f"Nothing was assessed, so this is not an all-clear. The cause: {error}") from None

    def add_entries(self, entries: Sequence[ClinicianEntry]) -> None:
        """Store them, and assess again while the chart is in hand."""
        self._store.add_entries(self.session.tenant.base, self.person.id, entries, self.session.marker)
        self.entries = self._stored_entries()
        self.snapshot = self._assess()

    @property
    def age(self) -> int | None:
        birth = self.person.birth
        if not birth or self.person.deceased:
            return None
        youngest, oldest = (int(years_between(day, self.today)) for day in (birth.last, birth.first))
        return youngest if youngest == oldest else None

    @property
    def life(self) -> Span:
        """The days on which something can have happened to the patient."""
        return Span(self.person.birth.first if self.person.birth else EARLIEST, self.today)

    def link(self, endpoint: str, **values: Any) -> str:
        values.update(self.session.query)
        return url_for(endpoint, **values)

    def _stored_entries(self) -> list[ClinicianEntry]:
        return self._store.entries(self.session.tenant.base, self.person.ids, self.session.marker)

    def _basis(self) -> str:
        return digest((self.today, self._models, self.entries))

    def _assess(self) -> Snapshot:
        assessments = assess(self.record, self.settings, self.today, self.entries, self._models)
        chart, since = Chart(self.record, self.today), self.today - _DRAFT_LASTS
        drafts = {
            order.concept: draft.label
            for assessment in assessments
            for advice in assessment.advice
            for order in advice.orders
            if (draft := chart.unsigned_orders(order.concept).possibly_since(since).latest)
        }
        by_model = {assessment.model: assessment for assessment in assessments}
        snapshot = Snapshot(self.person, by_model, drafts, self._basis(), time.time())
        self.session.keep_snapshot(snapshot)
        return snapshot
