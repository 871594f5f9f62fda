"""The scans that suggest a metastasis or recurrence of a cancer that no other pathway follows."""

import re
from datetime import date, timedelta

from mappers.chart import Chart
from mappers.clinical import oncology
from mappers.clinical.breast import diagnoses as breast
from mappers.clinical.cancers import primary_sites
from mappers.dates import YEAR
from mappers.fact import NOTHING, Fact, Found
from mappers.terminology.titles import BONE_SCAN

_STAGING = timedelta(days=120)  # ours: a scan this near to a diagnosis is its own team's
_TITLES_THAT_SHOW = {
    "liver": r"liver|abdom",
    "lung": r"chest|thorax|lung",
    "abdomen": r"abdom|adrenal",
    "brain": r"brain|head",
    "bone": BONE_SCAN,
}
_WHOLE_TRUNK = r"\bpet\b|positron"
_SHARPER = r"\b(mri?|pet)\b|magnetic|positron"


def cancers(chart: Chart) -> Found:
    """The pathways of the breast and the thyroid read the scans for their own."""
    found = chart.conditions("cancer", "cancer_history")
    return found.where(lambda fact: not fact.is_a("cancer_site_breast", "cancer_site_thyroid"))


def open_scans(chart: Chart) -> Found:
    """Oldest first. After a breast cancer, that pathway takes every scan."""
    if not (entries := cancers(chart)) or breast.diagnoses(chart):
        return NOTHING
    diagnosed = _days_of_diagnosis(entries)
    scans = oncology.suspicious_scans(
        chart, date.min if entries.of("cancer_history") else min(diagnosed, default=date.min)
    )
    if not scans:
        return scans
    clear = chart.read("body-imaging").where(lambda scan: scan.states("disease_suspected") is False)
    coded = oncology.spread_entries(chart)

    def is_open(scan: Fact) -> bool:
        if not scan.best_date:
            return not coded
        day = scan.best_date.last
        if any(abs(day - each) <= _STAGING for each in diagnosed):
            return False
        # An entry stands for the scan behind it, and for later ones that show only the same disease.
        if coded.since(day - _STAGING) or (coded.active(day) and not scan.states("progression")):
            return False
        return not any(_clears(later, scan, day) for later in clear.since(day))

    return scans.where(is_open)


def _days_of_diagnosis(entries: Found) -> list[date]:
    """The first entry for each organ, unless that tells of a past cancer."""
    first: dict[frozenset[str], Fact] = {}
    for fact in entries.where(lambda fact: fact.best_date):
        first.setdefault(primary_sites(fact.concepts), fact)
    return [fact.best_date.last for fact in first.values() if fact.best_date and not fact.is_a("cancer_history")]


def _clears(later: Fact, scan: Fact, day: date) -> bool:
    """Whether a clear scan shows every organ that was suspected. A CT overrules an MRI or PET only after a year."""
    suspected, title = oncology.organs_in(scan), later.label.lower()
    is_soon = not later.best_date or later.best_date.first - day < YEAR
    if is_soon and re.search(_SHARPER, scan.label.lower()) and not re.search(_SHARPER, title):
        return False
    is_whole = re.search(_WHOLE_TRUNK, title)
    shown = (re.search(_TITLES_THAT_SHOW[organ], title) or (is_whole and organ != "brain") for organ in suspected)
    return bool(suspected) and all(shown)
