"""What the thyroid's pathways read alike: the diagnosis, its histology, biopsies and operations."""

import re
from collections.abc import Mapping
from datetime import timedelta
from math import inf

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.aspirates import samples
from mappers.clinical.cancers import SPREAD, has_recurred
from mappers.clinical.care import Care, Orders, Purpose
from mappers.clinical.staging import Staging
from mappers.covariates import Covariate
from mappers.dates import YEAR
from mappers.fact import NOTHING, Fact, Found
from mappers.terminology.codes import includes

THYROIDECTOMY = ("thyroidectomy_total", "thyroidectomy_partial", "thyroidectomy_unspecified")
ULTRASOUND = ("neck_ultrasound", "thyroid_ultrasound")
BIOPSY = ("thyroid_fna", "needle_biopsy_any_site")
REFERRAL = ("referral_endocrine", "referral_any")
THYROID_CANCER = ("thyroid_cancer", "thyroid_cancer_history", "thyroid_cancer_recurrent_or_metastatic")
THYROID = Purpose(
    "thyroid",
    (
        "thyroid_nodule",
        "thyroid_cancer",
        "thyroid_cancer_history",
        "thyroid_cancer_recurrent_or_metastatic",
        "site_thyroid",
        "neck_mass",
        *SPREAD,
    ),
    r"\bthyroid (nodule|cancer|carcinoma|mass|lump|lesion)|neck (mass|lump)|goit(er|re)"
    r"|thyroglobulin|radioiodine|metasta|thyroid (cytology|surgery)|neck node|\bbethesda|ti-?rads",
)
SPECIALISTS = (*REFERRAL, "referral_oncology")
_ANOTHER_ORGAN = r"breast|axill|lung|liver|pancrea|kidney|renal|prostat|groin|inguinal|parotid|salivary|abdom|ebus"
_BIOPSIES = THYROID._replace(unless_named=_ANOTHER_ORGAN)
_NO_GLAND_NG_ML = 0.2  # ATA's limit for an excellent response
SCORES = ("tirads", "u_score")  # these two are findings of an ultrasound
ADVICE = ("biopsy_recommended", "follow_up_recommended")
MICROCARCINOMA_CM = 1.0
_ONE_EPISODE = timedelta(days=184)  # ours: a mass that is entered again within this is the same one
_WATCHED = re.compile(r"active (surveillance|monitoring|observation)|watchful waiting")
_NOT_WATCHED = re.compile(r"declin|refus|fail|discuss|consider|\b(vs|versus|or|not|off)\b")
_WAIT_FOR_SURGERY = timedelta(days=150)  # ours: a scan before this may only be in preparation for it


def diagnoses(chart: Chart) -> Found:
    by_site = chart.conditions("cancer").where(lambda fact: fact.is_at("site_thyroid"))
    return chart.conditions("thyroid_cancer") | by_site


def histology(chart: Chart, cancer: Found, staging: Staging, levels: Mapping[str, tuple[str, ...]]) -> Covariate:
    """The first of `levels` whose concepts a diagnosis or a report states."""
    reports = chart.conclusions(*(concept for concepts in levels.values() for concept in concepts))
    in_words = {label: chart.vocabulary.terminology.match_text(label) for label in {fact.label for fact in cancer}}
    stated = [(fact, fact.concepts.union(fact.histology, in_words[fact.label])) for fact in cancer]
    stated += [(report, report.answer) for report in reports.where(staging.owns)]
    for level, concepts in levels.items():
        if facts := [fact for fact, says in stated if includes(says, concepts)]:
            return covariates.known(level, *facts)
    return covariates.unknown("the diagnosis does not give it", *cancer)


def biopsies(chart: Chart) -> Care:
    """For `BIOPSY`. Beside a thyroid finding, a needle biopsy that names no organ or reason is taken as its own."""
    return Care(chart, _BIOPSIES)


def biopsied(chart: Chart) -> Found:
    return biopsies(chart).done(*BIOPSY)


def ultrasounds(chart: Chart) -> Found:
    return Care(chart, THYROID).done(*ULTRASOUND)


def operations(chart: Chart) -> Found:
    """Operations on the thyroid, as a procedure, an entry in the history or the pathology of what was removed."""
    resected = chart.read("thyroid-pathology").where(lambda report: report.states("operation"))
    return Care(chart, THYROID).done(*THYROIDECTOMY) | chart.conditions(*THYROIDECTOMY) | resected


def is_total(operation: Fact) -> bool:
    return operation.is_a("thyroidectomy_total") or operation.states("operation") == "total-thyroidectomy"


def treatment(chart: Chart, cancer: Found) -> Found:
    """Whatever shows that the thyroid has been operated on or ablated, or that this cancer is past."""
    staging = Staging(chart, "thyroid", cancer)
    resected = [fact for _, basis, fact in staging.categories("t") if basis == "pathological"]
    over = not cancer.active(chart.as_of)  # one entry may be closed only because a more exact one replaced it
    return (
        chart.once(operations)
        | chart.procedures("radioiodine_therapy", "central_neck_dissection")
        | chart.conditions("thyroid_cancer_history", "postsurgical_hypothyroidism", "thyroid_cancer_local_recurrence")
        | chart.conditions("radioiodine_therapy")
        | cancer.where(lambda fact: over or has_recurred(fact))
        | Found(resected, True)
        | _follow_up(chart, cancer)
    )


def _follow_up(chart: Chart, cancer: Found) -> Found:
    """The tests that follow an operation, which may be all that a chart has of one done elsewhere."""
    if not cancer:
        return cancer
    if not (found := chart.once(_signs_of_no_gland)):
        return NOTHING
    # A scan may speak of one that is planned, and antibodies can hide the thyroglobulin of a whole gland.
    is_new = Found([sample.fact for sample in chart.once(samples)], True).possibly_since(chart.as_of - YEAR)
    is_planned = Care(chart, THYROID).orders(*THYROIDECTOMY).in_hand
    return NOTHING if is_new or is_planned or surveillance(chart, cancer) else found


def _signs_of_no_gland(chart: Chart) -> Found:
    # Only a scan that speaks of a thyroidectomy has this finding.
    scans = chart.read("thyroid-ultrasound").where(lambda scan: scan.finding("recurrence_suspected"))
    results = chart.observations("thyroglobulin")
    return scans | results.where(lambda result: (result.bounds("thyroglobulin")[1] or inf) <= _NO_GLAND_NG_ML)


def conclusive_scans(chart: Chart) -> Found:
    """The ultrasounds that can close a finding: not one that is unread, or gives no verdict on a sizeable nodule."""

    def is_unjudged(scan: Fact) -> bool:
        is_sizeable = (scan.number("tumor_size_cm") or 0) >= MICROCARCINOMA_CM
        return is_sizeable and not any(map(scan.finding, SCORES + ADVICE))

    doubtful = chart.unread_reports("thyroid-ultrasound").of(*ULTRASOUND).where(lambda scan: not scan.findings)
    days = {scan.best_date for scan in doubtful | chart.read("thyroid-ultrasound").where(is_unjudged)}
    return chart.once(ultrasounds).where(lambda scan: scan.best_date not in days)


def specialist_care(chart: Chart) -> Found:
    """Completed referrals and visits. Those to an oncologist count only if they are said to be for the thyroid."""
    visits = chart.visits(*SPECIALISTS).where(THYROID.covers)
    return (Care(chart, THYROID).done(*SPECIALISTS) | visits).where(_is_for_the_thyroid)


def referrals(chart: Chart) -> Orders:
    return Care(chart, THYROID).orders(*SPECIALISTS, where=_is_for_the_thyroid)


def _is_for_the_thyroid(care: Fact) -> bool:
    return care.is_a(*REFERRAL) or care.is_about(*THYROID_CANCER) or "thyroid" in f"{care.reason}".lower()


def surveillance(chart: Chart, cancer: Found) -> Found:
    """What shows that a cancer is being watched in place of an operation.

    That is so where the chart says so, or where a small one was scanned again months after its diagnosis.
    """
    if not cancer:
        return cancer
    watched = set(filter(_says_watched, {fact.label for fact in cancer} | {fact.note for fact in cancer}))
    said = cancer.where(lambda fact: fact.label in watched or fact.note in watched)
    coded = chart.procedures("active_surveillance") | chart.orders("active_surveillance")
    said |= coded.where(lambda fact: fact.is_about("thyroid_cancer") or "thyroid" in f"{fact.reason}".lower())
    if said or not (diagnosed := next((fact.best_date for fact in cancer if fact.best_date), None)):
        return said
    later = chart.read("thyroid-ultrasound").since(diagnosed.last + _WAIT_FOR_SURGERY)
    return later.where(lambda scan: 0 < (scan.number("tumor_size_cm") or 0) <= MICROCARCINOMA_CM)


def _says_watched(words: str) -> bool:
    parts = words.lower().replace(";", ".").split(".")
    return any(_WATCHED.search(part) and not _NOT_WATCHED.search(part) for part in parts)


def latest_episode(masses: Found) -> Found:
    """The last run of entries for a neck mass, which is typed in again at each visit."""
    start = len(masses) - 1
    while start > 0 and (earlier := masses[start - 1].best_date) and (later := masses[start].best_date):
        if later.first - earlier.last > _ONE_EPISODE:
            break
        start -= 1
    return Found(masses[start:], masses.complete, masses.searched)


def suspicion(nodule: Fact) -> tuple[float, float]:
    """A nodule's level on either scale, and then its size."""
    return nodule.number("tirads") or nodule.number("u_score") or 0, nodule.number("size_cm") or 0
