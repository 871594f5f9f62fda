"""What the first pass found in the export as a whole."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from cds_service.cohort import CohortError
from cds_service.cohort.job import Job
from cds_service.cohort.problems import CLINICAL_TYPES, MOST_LISTED, SERVER_ERROR, Problem
from cds_service.cohort.record_numbers import holders
from cds_service.cohort.scan import all_numbered, all_scanned

_NOBODYS = "its subject is a record number that no Patient has"
_SHARED = "its subject is a record number that several Patients have, and they are marked as incomplete"
_NO_SYSTEM = (
    "its subject is a record number, and it or the Patient gives no system, so it may be another's. "
    "Each Patient with that number is marked as incomplete"
)


@dataclass(frozen=True)
class ExportSummary:
    problems: list[Problem]
    problem_count: int
    untraced: int
    passed_over: list[str]
    types: set[str]  # that the NDJSON holds
    missing_types: list[str]  # the types of which the NDJSON holds none
    failed: dict[str, str]  # why a type is not all there
    merged: dict[str, str]  # for each id of a merged patient, and each stand-in, the id that all are filed under
    shared: dict[str, set[str]]  # the stand-ins that have no certain owner, and whose they may be
    server_errors: int
    deleted: dict[str, str]  # as in `Scanned`
    as_of: date  # for a table, the end of the export


@lru_cache(maxsize=1)
def summarise_export(job: Job) -> ExportSummary:
    scans = all_scanned(job)
    merged = _merged(ids for scanned in scans for ids in scanned.merges)
    holding = holders({stand_in for scanned in scans for stand_in in scanned.stand_ins}, all_numbered(job), merged)
    problems: list[Problem] = []
    unrouted = Counter[str]()
    lines = Counter[str]()
    for scanned in scans:
        before = []
        for name, count in scanned.lines:
            before.append(lines[name])
            lines[name] += count
        problems += [problem._replace(line=problem.line + before[piece]) for piece, problem in scanned.problems]
        for stand_in, place in scanned.stand_ins.items():
            if place and not (held := holding[stand_in]).owner:
                piece, line = place
                unrouted[what := _SHARED if held.certain else _NO_SYSTEM if held.possible else _NOBODYS] += 1
                problems.append(Problem(scanned.lines[piece][0], line + before[piece], what))
    failed = {kind: SERVER_ERROR for scanned in scans for kind in scanned.failed}
    for name, (kind, promised) in job.promised.items():
        if lines[name] < promised:
            failed[kind] = "a file has fewer lines than the server said"
    failed |= job.failed
    types = set[str]().union(*(scanned.types for scanned in scans))
    return ExportSummary(
        problems[:MOST_LISTED],
        sum(scanned.problem_count for scanned in scans) + unrouted.total(),
        sum(scanned.untraced for scanned in scans) + unrouted[_NOBODYS],
        [name for scanned in scans for name in scanned.passed_over],
        types,
        [kind for kind in CLINICAL_TYPES if kind not in types and kind not in failed],
        failed,
        merged | {stand_in: held.owner for stand_in, held in holding.items() if held.owner},
        {stand_in: held.candidates for stand_in, held in holding.items() if held.candidates and not held.owner},
        sum(scanned.server_errors for scanned in scans),
        {name: when for scanned in scans for name, when in scanned.deleted.items()},
        _as_of(job, max((scanned.last_contact for scanned in scans if scanned.last_contact), default=None)),
    )


def _merged(merges: Iterable[tuple[str, ...]]) -> dict[str, str]:
    groups: dict[str, set[str]] = {}
    for ids in merges:
        group = set(ids).union(*(groups.get(id, ()) for id in ids))
        groups.update(dict.fromkeys(group, group))
    return {id: min(group) for id, group in groups.items()}


def _as_of(job: Job, last_contact: date | None) -> date:
    request = job.request
    if not request.table:
        return request.as_of or job.today
    end = request.as_of or last_contact
    if not end or end <= request.table.index_date:
        raise CohortError(
            f"There is no follow-up: the export ends {f'on {end}' if end else 'on no known date'}, and the index date "
            f"is {request.table.index_date}. Give an earlier --index-date, or the day of the export as --as-of."
        )
    return end
