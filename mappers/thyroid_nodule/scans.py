"""Which nodule on the latest ultrasound most needs action."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.aspirates import Place
from mappers.clinical.thyroid import ADVICE, SCORES, suspicion
from mappers.clinical.tirads import MOST_SAMPLED, Need, described
from mappers.covariates import Covariates
from mappers.fact import NOTHING, Fact, Found
from mappers.thyroid_nodule.operations import Operations
from mappers.thyroid_nodule.sampled import Biopsy

_LEVEL = re.compile(r"ti[ -]?rads|\b(?:tr|u) ?[1-5]\b", re.IGNORECASE)  # spares reading every other entry


def derive(scans: Found, biopsies: Sequence[Biopsy], operations: Operations) -> Covariates:
    """A later scan that gives no level and no advice clears nothing, so the last one that does is used."""
    telling = scans.where(lambda scan: scan.states("nodule") is False or any(map(scan.finding, SCORES + ADVICE)))
    telling = telling or scans.where(lambda scan: scan.states("microcalcification"))
    if not telling:
        return {}
    if not (worst := _first_unsettled(telling, biopsies, operations)):
        return {}
    followed = telling.where(lambda scan: any(_is_same(each, worst) for each in _nodules(scan)))
    return {
        **{name: covariates.from_report(worst, name) for name in SCORES + ADVICE},
        "nodule_size_cm": covariates.from_report(worst, "size_cm"),
        "microcalcification": covariates.from_report(worst, "microcalcification"),
        "first_followed": covariates.recorded(followed, earliest=True),
    }


def quoted_in_diagnosis(chart: Chart) -> Found:
    """A scan done elsewhere may be known only as "Thyroid nodule, TI-RADS 5" on the problem list."""
    entries = chart.conditions("thyroid_nodule").active(chart.as_of)
    quoting = entries.where(lambda entry: _LEVEL.search(f"{entry.label} {entry.note}"))
    if not (latest := quoting.latest):
        return NOTHING
    # A copy made at a later visit is no new scan, so it must not reopen a nodule that has had its biopsy.
    first = next(entry for entry in quoting if (entry.label, entry.note) == (latest.label, latest.note))
    scan = chart.as_result(first, "Thyroid ultrasound")
    return Found((scan,), entries.complete) if any(map(scan.finding, SCORES)) else NOTHING


def _nodules(scan: Fact) -> list[Fact]:
    """Advice that a report gives for no nodule in particular goes to the most suspicious."""
    if scan.states("nodule") is False:
        return []
    *others, worst = sorted(scan.items, key=suspicion) or [scan]
    general = {
        name: advice
        for name in ADVICE
        if (advice := scan.finding(name)) and not any(each.finding(name) for each in (*others, worst))
    }
    return [*others, replace(worst, findings={**worst.findings, **general})]


def _latest_nodules(scans: Found) -> list[Fact]:
    """A scan of one lobe leaves the other's as they were. One that is measured and not scored keeps its level."""
    nodules = _nodules(scans[-1])
    if lobe := scans[-1].states("laterality"):
        last = next((scan for scan in reversed(scans) if scan.states("laterality") != lobe), None)
        nodules += [each for each in (_nodules(last) if last else ()) if not Place.of(each).may_be(Place(lobe))]
    for earlier in (each for scan in reversed(scans[:-1]) for each in _nodules(scan) if _score(each)):
        now = _likeliest(earlier, nodules)
        if now and not _score(now) and now.states("side") and now.states("side") == earlier.states("side"):
            level = {name: finding for name in SCORES if (finding := earlier.finding(name))}
            nodules[nodules.index(now)] = replace(now, findings={**now.findings, **level})
    return nodules


def _likeliest(nodule: Fact, others: Sequence[Fact]) -> Fact | None:
    """The same nodule in another scan, by its place and then by its size."""
    place, size = Place.of(nodule), suspicion(nodule)[1]
    fitting = (each for each in others if place.may_be(Place.of(each)))
    return max(
        fitting, key=lambda each: (place.closeness(Place.of(each)), -abs(suspicion(each)[1] - size)), default=None
    )


def _score(nodule: Fact) -> float:
    return suspicion(nodule)[0]


def _is_same(earlier: Fact, nodule: Fact) -> bool:
    """ACR starts the five years again when a nodule's level rises."""
    same_place = Place.of(earlier).may_be(Place.of(nodule))
    return same_place and _score(earlier) >= _score(nodule) and described(earlier).need > Need.NOTHING


def _first_unsettled(scans: Found, biopsies: Sequence[Biopsy], operations: Operations) -> Fact | None:
    """Each nodule has its own risk, so a biopsy settles only one: the most suspicious of those that it best fits."""
    nodules = sorted(_latest_nodules(scans), key=lambda each: (described(each).need, suspicion(each)), reverse=True)
    places = [Place.of(each) for each in nodules]
    free = [(fact, at, max(map(at.closeness, filter(at.may_be, places)), default=0)) for fact, at in biopsies]
    for nodule, place in zip(nodules, places, strict=True):
        is_spared = described(nodule).need is Need.BIOPSY and not nodule.states("biopsy_recommended")
        if is_spared and len(biopsies) - len(free) >= MOST_SAMPLED:
            continue
        own = [(fact, at, best) for fact, at, best in free if at.may_be(place) and at.closeness(place) == best]
        taken = [fact for fact, _, _ in own]
        if not nodule.finding("size_cm"):  # it may be another nodule, described again
            own, taken = [], [fact for fact, at in biopsies if at.may_be(place)]
        if not (operations.have_removed(nodule, place.side) or _is_sampled(nodule, taken, scans)):
            return nodule
        if own:  # the one that says most of its place, and then the earliest
            free.remove(max(own, key=lambda biopsy: biopsy[2]))
    return None


def _is_sampled(nodule: Fact, biopsies: Sequence[Fact], scans: Found) -> bool:
    """A biopsy before the scan counts too, unless the report asks for another or the level has risen since."""
    if nodule.states("benign_before") and not nodule.states("biopsy_recommended"):
        return True
    scanned, days = nodule.best_date, [biopsy.best_date for biopsy in biopsies if biopsy.best_date]
    if not days or not scanned or max(days).follows(scanned):
        return bool(days)
    scan = scans.until(max(days).last).latest
    before = scan and _likeliest(nodule, _nodules(scan))
    has_risen = before and 0 < _score(before) < _score(nodule)
    return not (nodule.states("biopsy_recommended") or has_risen)


def nodes(scans: Found, operations: Operations, has_mass: bool) -> Covariates:
    """A scan for a sore throat shows large nodes too, so they count only beside a nodule or a survivor's mass."""
    names = ("central_nodes_suspicious", "lateral_nodes_suspicious")
    scan = scans.where(lambda scan: any(map(scan.finding, names))).latest
    if not scan or operations.have_removed(scan) or not (has_mass or any(each.states("nodule") for each in scans)):
        return {}
    return {"nodes_suspicious": covariates.from_report(scan, max(names, key=lambda name: bool(scan.states(name))))}
