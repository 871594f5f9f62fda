"""One hook call, from its body to its cards and their audit records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from cds_service.ehr.fetch import Fetch
from cds_service.ehr.memory import Reservation
from cds_service.pathways.assessment import URGENCIES, Assessment
from cds_service.pathways.organs import MOST_CARDS, Contribution, by_organ
from cds_service.store.audit import Audit
from cds_service.store.cards import Showing
from cds_service.store.history import AcceptedOrder, History, OrderState
from cds_service.web import exchange
from cds_service.web.hooks.cards import INCOMPLETE, Audience, Card, advice_card, incomplete_card, name_others
from cds_service.web.hooks.orders import relevance
from cds_service.web.hooks.quiet import answerable, unanswered
from cds_service.web.hooks.request import MOST_MERGED_IDS, Call
from cds_service.web.hooks.services import VIEW, Service
from cds_service.web.site import Site, Tenant
from mappers.reading.files import add_prefetch
from mappers.reading.reader import Reader
from mappers.reading.record import ChartError, Record

RELEASE = version("oncocds")


class _Made(NamedTuple):
    card: Card
    audit: Audit


def answer(call: Call, service: Service, tenant: Tenant, site: Site, reservation: Reservation) -> list[Card]:
    as_of, opening = site.today(), service.hook == VIEW
    record = Record(tenant.settings.vocabulary, call.patient_id)
    reservation.held_by(record)
    noted = exchange.current.get()
    noted.tidying.append(partial(Reader.release, record))
    prefetch = call.prefetched
    first_pages = {key: prefetch[key] for key in add_prefetch(record, prefetch)}
    token = call.fhir_authorization.access_token if call.fhir_authorization else None
    fetch = Fetch(record, tenant.server if call.fhir_server else None, token, site.budget(reservation), first_pages)
    # These are filled in as the reads end, even if the call fails.
    noted.failed_reads, noted.codes = record.failures, record.codes
    models, assessments = (service.models, []) if opening else relevance(call, service.models, record, fetch, as_of)
    patient, history = call.patient_id, History()
    if models:
        fetch.gather(tenant.settings, as_of, models)
        if len(record.person.ids) > MOST_MERGED_IDS:
            raise ChartError(f"its Patient is merged with more than {MOST_MERGED_IDS:,} others")
        patient, history = record.person.id, site.store.recall(tenant.base, record.person.ids, as_of)
        assessments += fetch.assess(tenant.settings, as_of, history.entries, models)

    maker = _CardMaker(call, service, tenant, site, as_of, patient, history)
    silenced = site.silenced(tenant, call.context.user_id)
    silent = list(maker.cards([item for item in assessments if item.model in silenced])) if silenced else []
    shown = sorted(maker.cards([item for item in assessments if item.model not in silenced]), key=_precedence)
    named = []
    if opening and len(shown) > MOST_CARDS:
        shown, named = shown[:MOST_CARDS], shown[MOST_CARDS:]
        name_others(last := shown[-1].card, [made.card for made in named])
        shown[-1].audit.summary, shown[-1].audit.also_named = last["summary"], tuple(made.audit.uuid for made in named)

    showings = [Showing(made.audit, "shown") for made in shown]
    showings += [Showing(made.audit, "named") for made in named] + [Showing(made.audit, "silent") for made in silent]
    orders = list(_checked(history.accepted, assessments, as_of)) if opening and history.accepted else []
    site.store.record_call(tenant.base, patient, showings, service.id if opening else None, orders)
    noted.topics, noted.faults = [item.audit.topic for item in showings], [a.model for a in assessments if a.failed]
    return [made.card for made in shown]


@dataclass
class _CardMaker:
    call: Call
    service: Service
    tenant: Tenant
    site: Site
    as_of: date
    patient: str
    history: History

    def cards(self, assessments: Sequence[Assessment]) -> Iterator[_Made]:
        """One for each organ with advice that is not quiet, then one for the other assessments that are incomplete."""
        groups = by_organ(assessments, lambda item: unanswered(item, self.history.quiet, self.service.hook != VIEW))
        yield from map(self._for_advice, groups)
        reported = [part.assessment for group in groups for part in group]
        if unreported := [item for item in assessments if item.status == INCOMPLETE and item not in reported]:
            yield self._audited(incomplete_card(unreported, self._audience()), unreported)

    def _for_advice(self, group: list[Contribution]) -> _Made:
        card, offers = advice_card(group, self.tenant.settings.setups, self._audience())
        orders = {uuid: order.concept for uuid, (order, _) in offers.items()}
        terms = orders.values(), self.service.hook != VIEW, self.site.config.quiet_days
        (parameters, options), *further = (self.site.stored_setups[part.assessment.model] for part in group)
        return self._audited(
            card,
            [part.assessment for part in group],
            shown=tuple(s for part in group for item in part.advice for s in answerable(part.assessment, item, *terms)),
            suggestions={uuid: item.topic for uuid, (_, item) in offers.items()},
            orders=orders,
            parameters=parameters,
            options_digest=options,
            further_setups=tuple(further),
        )

    def _audience(self) -> Audience:
        ehr, can_order = self.tenant.ehr, self.call.user_can_order
        app_url = f"{self.site.config.public_url}/smart/launch" if ehr.smart and can_order else None
        return Audience(f"Patient/{self.patient}", ehr, can_order, app_url, self.site.mode == "sandbox")

    def _audited(self, card: Card, assessments: list[Assessment], **more: Any) -> _Made:
        audit = Audit(
            uuid=card["uuid"],
            service=self.service.id,
            hook=self.service.hook,
            as_of=self.as_of,
            summary=card["summary"],
            indicator=card["indicator"],
            topic=card["source"]["topic"]["code"],
            assessments=assessments,
            release=RELEASE,
            user=self.call.context.user_id,
            by_clinician=self.call.by_clinician,
            **more,
        )
        return _Made(card, audit)


def _precedence(made: _Made) -> tuple[int, bool]:
    """Most urgent first, and among equals an open finding."""
    return URGENCIES.index(made.card["indicator"]), not any(item.open_finding for item in made.audit.shown)


def _checked(
    orders: Sequence[AcceptedOrder], assessments: Sequence[Assessment], as_of: date
) -> Iterator[AcceptedOrder]:
    """The accepted orders whose state has changed. One that the chart now holds is no longer suggested."""
    whole = {item.model: item for item in assessments if item.status != INCOMPLETE}
    for order in orders:
        if assessment := whole.get(order.model):
            suggested = any(each.concept == order.concept for advice in assessment.advice for each in advice.orders)
            state: OrderState = "missing" if suggested else "settled"
            if state != order.state and not (suggested and as_of <= order.accepted_on):  # it may yet be signed today
                yield order._replace(state=state)
