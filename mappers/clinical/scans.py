"""The CT, MRI, PET and bone scans that suggest disease, until later ones clear each place that they name."""

import re
from datetime import date

from mappers.chart import Chart
from mappers.dates import YEAR
from mappers.fact import Fact, Found
from mappers.terminology.titles import BONE_SCAN
from mappers.text.spread import LOCAL, NODES, ORGANS, OTHER

_TITLES_THAT_SHOW = {
    "liver": r"liver|abdom",
    "lung": r"chest|thorax|lung",
    "abdomen": r"abdom|adrenal",
    "brain": r"brain|head(?! and neck)",
    "bone": BONE_SCAN + r"|whole spine|spine,? whole",
}
_PET = r"\bpet\b|positron"
_ON_A_PET = (ORGANS - {"brain"}) | {LOCAL, NODES, OTHER}
_SHARPER = rf"\bmri?\b|magnetic|{_PET}"


def suspicious_scans(chart: Chart, since: date, *, pet_clears: bool = True) -> Found:
    """Oldest first. `pet_clears` says whether a clear PET answers a scan of another kind."""
    reports = chart.read("body-imaging", since=since)
    cleared: dict[object, Fact] = {}  # the last of each kind clears all that the earlier ones do
    still_open = set()
    for report in reversed(reports):
        if report.states("disease_suspected"):
            if places_in(report).difference(*(_cleared(report, later, pet_clears) for later in cleared.values())):
                still_open.add(report)
        elif places := report.states("clear_in"):
            cleared.setdefault((report.label, places), report)
    return Found([report for report in reports if report in still_open], reports.complete)


def places_in(scan: Fact, finding: str = "suspected_in") -> set[str]:
    """Where a scan's words place the disease that it suggests, or with `clear_in`, where they deny it."""
    return set(str(scan.states(finding) or "").split())


def _cleared(scan: Fact, later: Fact, pet_clears: bool) -> set[str]:
    """A scan of another kind clears only what it is sure to show. A CT overrules an MRI or PET only after a year."""
    denied, title = places_in(later, "clear_in"), later.label.lower()
    if title == scan.label.lower():
        return denied
    if not (scan.best_date and later.best_date):
        return set()
    is_blunter = re.search(_SHARPER, scan.label.lower()) and not re.search(_SHARPER, title)
    if is_blunter and later.best_date.first - scan.best_date.last < YEAR:
        return set()
    shown = {organ for organ, name in _TITLES_THAT_SHOW.items() if re.search(name, title)}
    if re.search(_PET, title):
        shown = shown | _ON_A_PET if pet_clears else set()
    return denied & shown
