"""Mammograms, breast ultrasound and MRI, and the BI-RADS category that each gave."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from mappers import covariates
from mappers.chart import Chart
from mappers.clinical.breast.diagnoses import labelled_sides, sides
from mappers.clinical.breast.treatment import BREAST
from mappers.clinical.care import Care
from mappers.clinical.sides import BOTH, Sides
from mappers.covariates import Covariates
from mappers.fact import Fact, Found, place
from models.inputs import Input

REPORT_KINDS = ("mammography", "breast-imaging")
MODALITIES = {"mammography": "mammography", "ultrasound": "breast_ultrasound", "mri": "breast_mri"}
BENIGN = (1, 2)
RECALLED = -1  # abnormal, with no category: a British screening result, or a diagnosis code
RESULTS = ("birads", "mammography_normal", "mammography_abnormal")

MAMMOGRAM_FINDINGS = (
    Input("breast_remains", "A breast remains", "boolean", fhir="Mastectomies and absent breasts, by side"),
    Input("mammogram", "Latest mammogram", "boolean", fhir="Procedure, report or result", latest="Mammogram"),
    Input("mammogram_ordered", "Mammogram on order", "boolean", fhir="An open ServiceRequest"),
)
_IN_WORDS = re.compile(r"(?:^|bi-?rads\W*(?:category\W*)?|^category\W*)([0-6])[abc]?(?![\w.]| ?/)")


class Result(NamedTuple):
    category: int
    fact: Fact  # with its quote, if it was read from text
    sides: Sides
    modality: str  # empty where it is not known
    stated_as: str = "birads"  # or the finding that the category stands for: `uk_score` or `biopsy_recommended`


def mammograms(chart: Chart) -> Covariates:
    care = Care(chart, BREAST)
    done = care.done("mammography") | chart.conditions("mammography").where(lambda fact: fact.effective)
    return {
        "mammogram": covariates.recorded(Found(done[-1:], done.complete, done.searched)),
        "mammogram_ordered": care.orders("mammography", done_on=done.last_date).covariate(),
    }


def results(chart: Chart, since: date | None = None) -> list[Result]:
    """Each category that was given, by code or in text, oldest first."""
    reports = {report.source: report for report in chart.conclusions(*RESULTS)}
    reports |= {report.source: report for report in chart.read(*REPORT_KINDS, since=since)}
    stated = chart.observations(*RESULTS, *MODALITIES.values(), held_in=("findings",)) | chart.conditions(*RESULTS)
    listed_in = {member.source: report for report in reports.values() for member in report.members}
    found = [
        result for fact in (*reports.values(), *stated) for result in _results(fact, listed_in.get(fact.source, fact))
    ]
    kept = (each for each in found if not (since and each.fact.best_date and each.fact.best_date.last < since))
    return sorted(kept, key=lambda result: place(result.fact))


def _results(fact: Fact, study: Fact) -> Iterator[Result]:
    modality = str(study.states("modality") or next((name for name, own in MODALITIES.items() if study.is_a(own)), ""))
    stated = {side: finding for side in sorted(BOTH) if (finding := fact.finding(f"{side}.birads"))}
    by_side = [Result(int(each.stated or 0), each, BOTH & {side}, modality) for side, each in stated.items()]
    read, coded = fact.finding("birads"), _coded(fact)
    if coded is not None and not (read and (read.stated == coded or coded == RECALLED)):
        overall = [(coded, fact)]
        if read and read.stated not in BENIGN:  # a code must not hide what the text asks for
            overall.append((int(read.stated or 0), read))
    else:
        overall = [(int(read.stated or 0), read)] if read else []
    yield from by_side
    if not read and (scored := list(_ungraded(fact, study, modality))):
        yield from scored
        overall = [each for each in overall if each[0] != RECALLED]
    for category, source in overall:
        if category in BENIGN:
            yield Result(category, source, labelled_sides(study) or frozenset(stated) or sides(fact), modality)
        elif all(each.category != category for each in by_side):
            yield Result(category, source, sides(fact) or sides(study), modality)


def _ungraded(fact: Fact, study: Fact, modality: str) -> Iterator[Result]:
    """With no BI-RADS category. A British 3 is followed by a biopsy, as BI-RADS 4 is, and not by another scan."""
    scores = {BOTH & {side}: score for side in sorted(BOTH) if (score := fact.finding(f"{side}.uk_score"))}
    if (highest := fact.finding("uk_score")) and all(each.stated != highest.stated for each in scores.values()):
        scores[labelled_sides(study)] = highest
    if not scores and (advised := fact.finding("biopsy_recommended")) and advised.stated:
        yield Result(4, advised, sides(fact) or labelled_sides(study), modality, "biopsy_recommended")
    for side, score in scores.items():
        yield Result(4 if score.stated == 3 else int(score.stated or 0), score, side, modality, "uk_score")


def _coded(fact: Fact) -> int | None:
    """From a code, or from a result's own number or words."""
    if fact.says is False and not fact.is_a(*MODALITIES.values()):
        return None
    given = [n for n in (5, 4, 0, 6, 3, 2, 1) if fact.is_a(f"birads_{n}") or fact.answers(f"birads_{n}")]
    if given:
        return given[0]
    if fact.is_a("birads") and fact.quantity and fact.quantity.value in range(7):
        return int(fact.quantity.value or 0)
    words = fact.value.label if fact.value else fact.label if fact.kind == "Condition" else ""
    if written := _IN_WORDS.search(words[:200].lower().rstrip(". ")):
        return int(written[1])
    if fact.is_a("mammography_abnormal") or fact.answers("mammography_abnormal", "result_abnormal"):
        return RECALLED
    return 1 if fact.is_a("mammography_normal") or fact.answers("mammography_normal", "result_normal") else None
