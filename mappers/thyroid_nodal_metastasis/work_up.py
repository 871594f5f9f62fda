"""What the ultrasound, staging and blood tests show before the operation."""

from collections import defaultdict
from datetime import date

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.aspirates import Place
from mappers.clinical.care import Care
from mappers.clinical.staging import Staging
from mappers.clinical.thyroid import THYROID, suspicion, ultrasounds
from mappers.covariates import UNKNOWN, Covariate, Covariates
from mappers.dates import add_years
from mappers.fact import Fact, Found
from mappers.thyroid_nodal_metastasis.findings import N_LEVELS, T_LEVELS
from models.thyroid_nodal_metastasis.declaration import BLOOD_TESTS


def oldest_usable(as_of: date) -> date:
    """An older scan or blood test does not describe the neck that is to be operated on."""
    return add_years(as_of, -1)


def derive(chart: Chart, staging: Staging, candidates: set[str], side: object) -> Covariates:
    """`side` is that of the biopsy which found the cancer, if it is known."""
    since = oldest_usable(chart.as_of)
    scans = chart.once(ultrasounds).possibly_since(since)
    found = {
        **dict.fromkeys(sorted(candidates - {"age"}), UNKNOWN),
        "neck_ultrasound": covariates.recorded(scans),
        "microcalcification": _microcalcification(chart, staging, scans, since),
        **_sizes(staging.sizes().possibly_since(since)),
        **_stage(chart, staging, scans),
    }
    read = chart.read("thyroid-ultrasound", since=since)
    if read and all(scan.finding("nodule") and not scan.unread for scan in read):
        found["scan_was_read"] = covariates.recorded(read)
    for name, value in _from_scans(read, side).items():
        found[name] = covariates.prefer(found.get(name, UNKNOWN), value)
    if found.get("extension_suspected", UNKNOWN).value:
        care = Care(chart, THYROID)
        found["neck_imaging"] = covariates.recorded(care.done("neck_imaging").possibly_since(since))
        found["imaging_ordered"] = care.orders("neck_imaging").covariate()
    if "female" in candidates:
        found["female"] = covariates.female(chart)
    for name in BLOOD_TESTS:
        if name in candidates:
            results = chart.observations(name).possibly_since(since)
            found[name] = covariates.measured((results.where(lambda f: f.quantity) or results).latest, name)
    return found


def _from_scans(scans: Found, side: object) -> Covariates:
    """The cancer is taken to be the most suspicious nodule on its side, in the last scan that measures one."""
    found: Covariates = {}
    for scan in scans:
        nodules = [each for each in scan.items if each.finding("size_cm") and Place.of(each).may_be(Place(side))]
        if nodule := max(nodules, key=suspicion, default=None):
            found["tumor_size_cm"] = covariates.from_report(nodule, "size_cm")
            if nodule.finding("microcalcification"):
                found["microcalcification"] = covariates.from_report(nodule, "microcalcification")
        for name, finding in (
            ("ultrasound_suspected", "central_nodes_suspicious"),
            ("lateral_nodes_suspected", "lateral_nodes_suspicious"),
            ("extension_suspected", "extension_suspected"),
        ):
            if scan.finding(finding):
                found[name] = covariates.from_report(scan, finding)
    return found


def _sizes(measurements: Found) -> Covariates:
    if not (latest := measurements.latest):
        return {"tumor_size_cm": UNKNOWN}
    # A lesion is often reported twice, under each of the two codes, so only one code's results are added up.
    by_code: dict[str, dict[object, Fact]] = defaultdict(dict)
    for fact in measurements.where(lambda fact: fact.best_date == latest.best_date):
        by_code[fact.term.code][fact.lesion or fact] = fact
    lesions = list(max(by_code.values(), key=len).values())
    sizes = [covariates.measured(lesion, "length") for lesion in lesions]
    if unreadable := [size for size in sizes if size.state == "unknown"]:
        return {"tumor_size_cm": unreadable[0]}
    found = {"tumor_size_cm": sizes[0], "lesion_count": covariates.known(len(lesions), *lesions)}
    if len(lesions) > 1:
        measures = [lesion.measure("length") for lesion in lesions]
        lows = [0.0 if bound == "<" else value or 0.0 for value, bound, _ in measures]
        highs = [value or 0.0 for value, _, _ in measures]
        closed = all(measure.bound != ">" for measure in measures)
        total = round(sum(lows), 6), round(sum(highs), 6) if closed else None
        found["tumor_size_cm"] = covariates.between(*total, *lesions, note=f"the sum of {len(lesions)} lesions")
        found["largest_tumor_cm"] = covariates.between(max(lows), max(highs) if closed else None, *lesions)
    return found


def _microcalcification(chart: Chart, staging: Staging, scans: Found, since: date) -> Covariate:
    """The code names no organ, and is as likely to come from a mammogram."""
    in_scan = {member.source for scan in scans for member in scan.members}
    mammograms = {fact.best_date for fact in chart.procedures("mammography") | chart.reports("mammography")}

    def in_thyroid(fact: Fact) -> bool:
        if fact.source in in_scan or staging.tied(fact):
            return True
        return fact.best_date not in mammograms and staging.owns(fact)

    results = chart.observations("microcalcification").possibly_since(since).where(in_thyroid)
    if latest := results.latest:
        lesions = results.where(lambda fact: fact.best_date == latest.best_date)
        if seen := lesions.where(lambda fact: fact.says):
            return covariates.known(True, *seen)
        if unclear := lesions.where(lambda fact: fact.says is None):
            return covariates.unknown("it is neither yes nor no", *unclear)
        return covariates.known(False, *lesions)
    return covariates.stated(scans.where(lambda scan: scan.answers("microcalcification")))


def _stage(chart: Chart, staging: Staging, scans: Found) -> Covariates:
    found: Covariates = {}
    if (t := staging.latest("t", "clinical")) and (level := f"t{t.value[0]}") in T_LEVELS:
        found["t_category"] = covariates.known(level, t.fact)
    if n := staging.latest("n", "clinical"):
        level = f"n{n.value}" if f"n{n.value}" in N_LEVELS else f"n{n.value[0]}"
        if level in N_LEVELS:
            found["n_category"] = covariates.known(level, n.fact)
        if level == "n0" and scans.latest and _not_before(n.fact, scans.latest):
            found["ultrasound_suspected"] = covariates.assumed(False, "staged N0 after the ultrasound", n.fact, *scans)
    return found


def _not_before(fact: Fact, other: Fact) -> bool:
    return bool(fact.best_date and other.best_date and fact.best_date.follows(other.best_date))
