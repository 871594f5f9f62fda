"""What a server answers for a reference, as an entry for the record."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import msgspec

from mappers import fhir
from mappers.decoding import UNREADABLE
from mappers.reading.attachments import decode_holder, documents_of, name_of
from mappers.reading.record import Record
from mappers.terminology.codes import REPORT_TYPES
from mappers.text.documents import LARGEST_PDF_MB

LARGEST_ATTACHMENT_MB = LARGEST_PDF_MB * 3 // 2  # base64 adds a third


def resource_entry(kind: str, body: bytes) -> fhir.Entry | None:
    """None unless it is a resource of that type."""
    try:
        return fhir.Entry(msgspec.Raw(body)) if fhir.decode_named(body).resource_type == kind else None
    except UNREADABLE:
        return None


def formats_in(record: Record) -> Iterator[set[str]]:
    """For each document that a report attaches, the addresses of its formats."""
    for report in record.entries(*REPORT_TYPES):
        with suppress(*UNREADABLE):
            for formats in documents_of(decode_holder(report.resource)):
                yield {each.url for each in formats if each.url}


def attachment_entry(url: str, body: bytes, headers: Mapping[str, str]) -> fhir.Entry | None:
    """A Binary that the attachment's URL names, whether the server sent one or the document itself."""
    content_type = headers.get("Content-Type", "").removeprefix("application/octet-stream")  # the report knows better
    content: bytes | str | None = body
    if "json" in content_type:
        try:
            sent = decode_holder(body)
        except UNREADABLE:
            return None
        content_type, content = sent.content_type, sent.data
    binary = {"resourceType": "Binary", "id": name_of(url).partition("/")[2], "contentType": content_type}
    return fhir.Entry(msgspec.Raw(msgspec.json.encode(binary | {"data": content}))) if content else None
