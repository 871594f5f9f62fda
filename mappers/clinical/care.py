"""Was it done, and is it on order? Every pathway gets its answers here."""

import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.cancers import is_for_another_cancer
from mappers.covariates import Covariate
from mappers.dates import YEAR, Span
from mappers.fact import NOTHING, Fact, Found
from mappers.queries import DRUG_TYPES
from mappers.terminology.codes import REPORT_TYPES, prefixed
from mappers.terminology.groups import CANCER_TREATMENTS
from mappers.terminology.titles import PROCEDURES, TEXT

# How long an open order shows that someone is acting. No guideline gives these, so they are ours, and a site can
# change them. Operations, radioiodine and visits are booked further ahead than tests and referrals.
ORDER_DAYS = 92
LONGER_ORDER_DAYS = dict.fromkeys(
    (
        "central_neck_dissection", "follow_up_visit", "neck_dissection_other", "radioiodine_drug",
        "radioiodine_therapy", "thyroid_reoperation", "thyroidectomy_partial", "thyroidectomy_total",
        "thyroidectomy_unspecified", "thyroidectomy_with_dissection",
    ),
    184,
)  # fmt: skip
_AFTER_ITS_DAY = timedelta(days=30)  # an order for a set day holds until a little after it
_SHOW_CARE = ("Procedure", "Observation", "ServiceRequest", *REPORT_TYPES)
_ORDERED = ("ServiceRequest",)
_ORDERED_OR_PRESCRIBED = (*_ORDERED, *DRUG_TYPES)

# A specialist sees many illnesses, so such an order counts unless it gives another reason.
_FOR_MANY_ILLNESSES = ("referral_endocrine", "referral_oncology", "referral_colorectal", "follow_up_visit")
# These codes name no organ, so they count only where the reason or the site does.
_FOR_ANY_ORGAN = ("referral_any", "needle_biopsy_any_site")


class Purpose(NamedTuple):
    """What a pathway's care is for, as the reason on an order or a procedure would give it."""

    organ: str  # completes the concept `cancer_site_…`
    concepts: tuple[str, ...]
    words: str  # a pattern, in lower case
    unless_named: str = ""  # other organs. If given, a code that names no organ counts with no reason, but for these

    def covers(self, fact: Fact) -> bool:
        if fact.reason is None and not fact.about:
            if not fact.is_a(*_FOR_ANY_ORGAN):
                return True
            if self.unless_named and not re.search(self.unless_named, fact.label.lower()):
                return True
        if is_for_another_cancer(fact, self.organ):
            return False
        if not fact.is_a(*_FOR_MANY_ILLNESSES, *_FOR_ANY_ORGAN):
            return True
        words = f"{fact.reason or ''} {fact.label}".lower()
        return fact.is_about(*self.concepts) or fact.is_at(*self.concepts) or bool(re.search(self.words, words))


class Orders(Struct, frozen=True):
    """The orders for one step that are still to be carried out."""

    drafts: Found  # being chosen or signed in this call
    waiting: Found  # signed, active and recent
    lapsed: Found  # stale, undated or on hold: these show that nobody is acting
    as_of: date

    @property
    def in_hand(self) -> Found:
        return self.waiting | self.drafts

    def covariate(self) -> Covariate:
        """Yes while one is in hand. Where all have lapsed it is no, and names them, so that a card can chase them."""
        if self.drafts:
            return Covariate(
                True, when=Span.day(self.as_of), recorded_as=self.drafts[0].label, note="being ordered now"
            )
        if self.waiting or not self.lapsed:
            return covariates.recorded(self.waiting)
        last = self.lapsed[-1]
        why = "is on hold" if last.status == "on-hold" else "was not carried out" if last.best_date else "has no date"
        return covariates.known(False, *reversed(self.lapsed), note=f"an earlier order {why}")


class Care:
    """What a chart shows to have been done and ordered for one purpose."""

    def __init__(self, chart: Chart, purpose: Purpose) -> None:
        self._chart, self._purpose = chart, purpose

    def done(self, *concepts: str) -> Found:
        """What was carried through. An attempt that was stopped also discounts its report and its bill of that day."""
        if not (tried := self.attempted(*concepts)):
            return tried
        stopped = {fact.best_date for fact in tried if fact.status == "stopped" and not fact.is_a(*CANCER_TREATMENTS)}
        return tried.where(lambda fact: is_finished(fact) and not (stopped and fact.best_date in stopped))

    def attempted(self, *concepts: str) -> Found:
        """Procedures, reports and results, finished or not. A completed order counts where it is the only trace."""
        chart, kinds = self._chart, _report_kinds(concepts)
        if chart.is_silent_on(_SHOW_CARE, concepts + prefixed(TEXT, kinds)):
            return NOTHING
        found = chart.procedures(*concepts) | chart.reports(*concepts)
        found |= chart.observations(*concepts, held_in=("findings",))
        if kinds:
            found |= chart.read(
                *kinds, where=lambda report: report.kind != "DiagnosticReport" or not report.is_a(*concepts)
            )
        last = found[-1].best_date if found else None
        completed = chart.orders(*concepts).where(self._was_carried_out)
        if only_trace := completed.where(lambda order: not _is_spent(order, last)):
            found |= only_trace
        return found.where(self._purpose.covers)

    def orders(
        self,
        *concepts: str,
        done_on: Span | None = None,
        prescribed: bool = False,
        where: Callable[[Fact], object] = lambda order: True,
    ) -> Orders:
        """`done_on` is when the step was last done, which spends any order before it. `prescribed` adds drugs."""
        chart = self._chart
        if drafts := chart.drafts(*concepts):
            drafts = drafts.where(self._purpose.covers).where(where)
        if chart.is_silent_on(_ORDERED_OR_PRESCRIBED if prescribed else _ORDERED, concepts):
            return Orders(drafts, NOTHING, NOTHING, chart.as_of)
        signed = chart.orders(*concepts).where(lambda order: order.intent != "plan")  # which authorises nothing
        if prescribed:
            signed |= chart.drugs(*concepts).where(lambda drug: drug.kind == "MedicationRequest")
        unmet = signed.where(
            lambda order: order.status != "stopped" and not (self._was_carried_out(order) or _is_spent(order, done_on))
        )
        unmet = unmet.where(self._purpose.covers).where(where)
        days = LONGER_ORDER_DAYS | chart.vocabulary.order_days
        holding = {order for order in unmet if self._holds(order, days)}
        lapsed = unmet.where(lambda order: order not in holding) if unmet else NOTHING
        return Orders(drafts, unmet.where(holding.__contains__), lapsed, chart.as_of)

    def has_no_orders(self, *concepts: str) -> bool:
        """True only where `orders` would find none of these. It spares a run of questions."""
        return self._chart.is_silent_on(_ORDERED, concepts) and not self._chart.drafts(*concepts)

    def _was_carried_out(self, order: Fact) -> bool:
        """An order may be marked completed once it has been booked."""
        return order.status == "completed" and not (order.scheduled and order.scheduled.first > self._chart.as_of)

    def _holds(self, order: Fact, days: Mapping[str, int]) -> bool:
        if order.status not in ("active", "completed", "") or not order.best_date:
            return False
        placed = order.best_date.last
        until = placed + timedelta(max(map(days.__getitem__, days.keys() & order.concepts), default=ORDER_DAYS))
        if order.scheduled:
            until = max(until, min(order.scheduled.last, placed + YEAR) + _AFTER_ITS_DAY)
        return self._chart.as_of <= until


@cache
def _report_kinds(concepts: tuple[str, ...]) -> tuple[str, ...]:
    """The kinds of report that show one of these to have been done."""
    return tuple(kind for kind, concept in PROCEDURES.items() if concept in concepts)


def is_finished(fact: Fact) -> bool:
    """Whether its status shows that it was carried through. A course of treatment counts from its start."""
    if fact.status == "unknown":
        return fact.kind != "Procedure" and bool(fact.has_conclusion or fact.answer or fact.members or fact.kinds)
    return fact.status not in ("on-hold", "in-progress", "stopped") or fact.is_a(*CANCER_TREATMENTS)


def _is_spent(order: Fact, done: Span | None) -> bool:
    """Whether the step was done since. An undated order cannot be shown to be newer than the result."""
    return bool(done and (not order.best_date or order.best_date.last <= done.last))
