"""The passes after the scan: each patient's items are completed, become a record, and the record becomes rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

import msgspec
import zstandard
from msgspec import Raw

from cds_service.cohort import table, worklist
from cds_service.cohort.export_summary import ExportSummary, summarise_export
from cds_service.cohort.items import (
    Bucket,
    Bundled,
    Contact,
    Entered,
    Gap,
    Item,
    Packer,
    Parcel,
    ReferredToBy,
    bucket_of,
    unpack,
)
from cds_service.cohort.job import Job, Request, Row
from cds_service.cohort.missing_types import leave_unknown
from cds_service.cohort.record_numbers import is_stand_in
from cds_service.cohort.tally import Tally
from mappers import fhir
from mappers.covariates import ClinicianEntry
from mappers.decoding import UNREADABLE
from mappers.queries import BY_TYPE, QUERIES
from mappers.reading.local_codes import likely_unmapped
from mappers.reading.reader import Reader
from mappers.reading.record import ChartError, Record

_MAY_BE_THEIRS = Gap(tuple(QUERIES), "a resource with this record number may be another patient's")
_decode_entry = msgspec.json.Decoder(ClinicianEntry).decode


@dataclass(frozen=True)
class Assessed:
    rows: bytes  # as compressed lines of JSON, in order, so that millions fit in memory
    tally: Tally


def join(job: Job, buckets: list[Bucket]) -> Iterator[Parcel]:
    """Gives each patient the Medications and Binaries referred to, and what is filed under their other ids."""
    export, items = summarise_export(job), Packer(job.buckets)
    merged, shared = export.merged, export.shared
    with_merged = {bucket_of(id, job.buckets) for id in (*merged, *shared)}
    for bucket, parcels in buckets:
        if bucket < 0:
            for group in unpack(parcels).values():
                patients = {item.patient: None for item in group if isinstance(item, ReferredToBy)}
                resources = (item for item in group if patients and not isinstance(item, ReferredToBy))
                copies = {getattr(item, "json", item): item for item in resources}
                for patient in patients:
                    for copy in copies.values():
                        items.add(merged.get(patient, patient), copy)
                    yield from items.parcels(if_full=True)
        elif bucket in with_merged:
            for id, group in unpack(parcels).items():
                for item in group:
                    items.add(merged.get(id, id), item)
                if id in shared and any(type(item) is not Contact for item in group):
                    for patient in shared[id]:
                        items.add(patient, _MAY_BE_THEIRS)
            yield from items.parcels(if_full=True)
        else:
            yield from parcels
    yield from items.parcels()


def assess_patients(job: Job, buckets: list[Bucket]) -> Iterator[Assessed]:
    request, export, tally = job.request, summarise_export(job), Tally(job.request.thresholds)
    rows: list[Row] = []
    for _, parcels in buckets:
        for id, items in unpack(parcels).items():
            if export.deleted:
                items = _without_deleted(id, items, export)
            # The store knows patients that the export lacks, and an export has visits by those who are not in it.
            if is_stand_in(id) or all(type(item) in (Entered, Contact) for item in items):
                continue
            tally.patients += 1
            entries = [_decode_entry(item.json) for item in items if type(item) is Entered]
            try:
                record = _record(job, export, items)
            except ChartError as error:
                rows += _without_record(request, id, error, export.as_of, tally)
                continue
            tally.unmapped.update(set(likely_unmapped(record.codes, record.vocabulary)))
            if request.table:
                seen = max((item.day for item in items if type(item) is Contact), default=request.table.index_date)
                rows += table.rows(request, record.person.id or id, record, entries, export.as_of, seen, tally)
            else:
                rows += worklist.rows(request, record.person.id or id, record, entries, export.as_of, tally)
            Reader.release(record)
    rows.sort(key=lambda row: row[:2])
    yield Assessed(zstandard.compress(msgspec.json.Encoder().encode_lines(rows), 1), tally)


def _without_deleted(id: str, items: list[Item], export: ExportSummary) -> list[Item]:
    """Nothing, if the patient was deleted. A resource that changed after its deletion has been made again."""

    kept: list[Item] = []
    is_gone = f"Patient/{id}" in export.deleted
    for item in items:
        with suppress(*UNREADABLE):  # what cannot be read is kept, and so is what is not a resource
            json = item if type(item) is bytes else item.json if type(item) is Bundled else b""
            named = fhir.decode_named(json)
            when = export.deleted.get(f"{named.resource_type}/{named.id}")
            if when is not None and not _changed_after(json, when):
                continue
            is_gone &= named.resource_type != "Patient"
        kept.append(item)
    return [] if is_gone else kept


def _changed_after(json: bytes, instant: str) -> bool:
    meta = fhir.decode_profiled(json).meta or fhir.Meta()
    try:
        return datetime.fromisoformat(meta.last_updated or "") > datetime.fromisoformat(instant)
    except (ValueError, TypeError):
        return False


def _record(job: Job, export: ExportSummary, items: list[Item]) -> Record:
    record = Record(job.request.settings.vocabulary)
    record.add_entries([fhir.Entry(Raw(item)) for item in items if type(item) is bytes])
    from_ndjson = bool(record.patients)
    for item in items:
        if type(item) is Bundled:
            record.add_entries([fhir.Entry(Raw(item.json), item.full_url)])
        elif type(item) is Gap:
            for query in item.queries:
                record.fail(query, item.reason)
    record.require_usable()
    if from_ndjson or not any(type(item) is Bundled and item.whole for item in items):
        for kind, reason in export.failed.items():
            for query in BY_TYPE.get(kind, ()):
                record.fail(query, reason)
    if from_ndjson:  # a Bundle that has none of a type says that there is none
        leave_unknown(record, export.missing_types)
    record.take_as_whole()
    return record


def _without_record(request: Request, id: str, error: ChartError, as_of: date, tally: Tally) -> list[Row]:
    tally.without_patient += 1
    if request.table:
        tally.left_out["The export has no usable Patient"] += 1
        return []
    reason = f"The export has no usable record of this patient: {str(error).partition(': ')[0]}."
    return worklist.unassessed(request, id, reason, as_of, tally)
