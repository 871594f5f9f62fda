"""A breast cancer's entries, and which breast any fact is about."""

import re
from datetime import timedelta

from mappers.chart import Chart
from mappers.clinical.cancers import SPREAD, primary_sites
from mappers.clinical.sides import Sides, coded_sides, named_sides, written_sides
from mappers.fact import Fact, Found
from mappers.terminology.codes import includes

WORK_UP = timedelta(days=120)  # ours: what is found this soon after a diagnosis belongs to it
# A secondary in the skin or breast is as often on the chest wall as distant, so its site counts as unknown.
_RECURRENCES = ("breast_cancer_recurrence", "cancer_recurrence_any_site", "skin_or_breast_metastasis")

_NAMED = ("breast_cancer", "breast_cancer_history", "breast_cancer_recurrence", "breast_in_situ")
_IN_ICD10CM = re.compile(r"(?:C50\.?\d[12]|D05\.?\d)([12])|N63\.?([12])\d|(?:D24\.?|N60\.?\d)([12])")


def diagnoses(chart: Chart) -> Found:
    by_site = chart.conditions("cancer").where(
        lambda fact: fact.body_sites and not primary_sites(fact.concepts) and fact.is_at("site_breast")
    )
    return chart.conditions(*_NAMED) | by_site.where(lambda fact: not fact.is_a(*SPREAD))


def spread(chart: Chart) -> Found:
    """Recurrences and metastases. Epic marks each visit's diagnoses unconfirmed, so those count too."""
    doubted = chart.in_doubt(*SPREAD, *_RECURRENCES)
    return chart.conditions(*SPREAD, *_RECURRENCES) | doubted.where(lambda fact: fact.doubt == "unconfirmed")


def suspected_spread(chart: Chart) -> Found:
    """Those that are provisional, or are worded as only suspected, and have not been resolved."""
    provisional = chart.in_doubt(*SPREAD, *_RECURRENCES).where(lambda fact: fact.doubt == "provisional")
    return (provisional | chart.likely(*SPREAD, *_RECURRENCES)).active(chart.as_of)


def is_in_situ(fact: Fact) -> bool:
    return fact.is_a("breast_in_situ") or includes(fact.histology, ("morphology_in_situ_breast",))


def is_lobular_in_situ(fact: Fact) -> bool:
    """This marks a raised risk, and is no cancer."""
    return is_in_situ(fact) and includes(fact.concepts | fact.histology, ("lobular_in_situ",))


def sides(fact: Fact) -> Sides:
    """From a report's text, the body site, an ICD-10-CM code, or the name."""
    return named_sides(fact.states("laterality")) or labelled_sides(fact)


def labelled_sides(fact: Fact) -> Sides:
    """Without the text: for a scan, the breasts that it covers."""
    return coded_sides(fact) or _in_icd10cm(fact.term.codes) or written_sides(fact.label, *fact.term.displays[:1])


def may_be_same(one: Sides, other: Sides) -> bool:
    return not (one and other and one.isdisjoint(other))


def _in_icd10cm(codes: tuple[tuple[str, str], ...]) -> Sides:
    digits = (match[match.lastindex or 0] for _, code in codes if (match := _IN_ICD10CM.fullmatch(code)))
    return frozenset("right" if digit == "1" else "left" for digit in digits)
