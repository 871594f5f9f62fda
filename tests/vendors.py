"""FHIR servers that behave as Epic's recordings and Oracle's documentation do, refusals included.

Each holds a chart in its vendor's shape: `hold(resources)` moves reports' text into Binaries.
"""

import zlib
from base64 import b64decode, b64encode
from copy import deepcopy
from html import escape

from msgspec.json import encode

from mappers.reading.attachments import decode_holder, report_text
from tests.servers import FhirStub, day_of


def outcome(severity, code, text=""):
    return {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "code": code, "diagnostics": text}]}


def pdf(stream, pages=1, pack=zlib.compress, filters=b"/FlateDecode"):
    packed = pack(stream)
    font = b"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[%s]/Count %d>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources%s>>endobj\n"
        b"4 0 obj<</Filter%s/Length %d>>stream\n%s\nendstream endobj\ntrailer<</Root 1 0 R>>"
    ) % (b"3 0 R " * pages, pages, font, filters, len(packed), packed)


def as_pdf(text):
    """In small print, so that no line runs off the page."""
    lines = (b"<%s>' " % line.encode("cp1252", "replace").hex().encode() for line in text.splitlines())
    return pdf(b"BT /F 2 Tf 3 TL 10 780 Td " + b"".join(lines) + b"ET")


def as_html(text):
    return "".join(f"<div>{escape(line) or '<br>'}</div>" for line in text.splitlines()).encode()


def as_cda(text):
    lines = "".join(f"<paragraph>{escape(line)}</paragraph>" for line in text.splitlines())
    return f"<ClinicalDocument><section><text>{lines}</text></section></ClinicalDocument>".encode()


def binary(id, content_type, content):
    return {"resourceType": "Binary", "id": id, "contentType": content_type, "data": b64encode(content).decode()}


def take_text(report):
    """Removes a report's own text, and returns it."""
    own = {name: report.pop(name) for name in ("presentedForm", "conclusion") if name in report}
    return report_text(decode_holder(encode(own)), lambda reference: None).text


def document_for(report, attachments):
    named = {"resourceType": "DocumentReference", "id": f"d-{report['id']}", "status": "current"}
    content = [{"attachment": each} for each in attachments]
    dated = {"date": f"{day}T12:00:00Z"} if (day := day_of(report)) else {}
    return named | {"subject": report["subject"], "type": report["code"], "content": content} | dated


class _Vendor(FhirStub):
    """`refusals` lists the statuses of the requests that it refused."""

    lacks = frozenset()

    def __init__(self, resources=(), **more):
        super().__init__(**more)
        self.refusals = []
        self.hold(resources)

    def hold(self, resources):
        self.resources = []
        for each in deepcopy([each for each in resources if each["resourceType"] not in self.lacks]):
            self.resources.append(each)
            if each["resourceType"] == "DiagnosticReport" and (text := take_text(each)):
                self.resources += self.attach(each, text)
        listed = (result.get("reference") for each in self.resources for result in each.get("result", ()))
        self._only_by_reference = {name.partition("/")[2] for name in listed if name}

    def find(self, kind, query):
        """Both vendors may leave a report's results out of searches."""
        found = super().find(kind, query)
        return [each for each in found if kind != "Observation" or each["id"] not in self._only_by_reference]

    def search(self, kind, query):
        if kind in self.lacks:
            return self.refuse(404, f"{kind} is not supported")
        return self.refuse(400, why) if (why := self.objection(kind, query)) else super().search(kind, query)

    def refuse(self, status, why):
        self.refusals.append(status)
        return status, outcome("fatal", "invalid", why)


class EpicStub(_Vendor):
    """From its sandbox's answers, and smart-on-fhir/smart-fetch for the categories."""

    base_path, profile = "/interconnect/api/FHIR/R4", "epic"
    lacks = frozenset({"MedicationStatement", "MedicationAdministration"})

    def attach(self, report, text):
        html = binary(f"e{report['id']}", "text/html", as_html(text))
        report["presentedForm"] = [{"contentType": "text/html", "url": f"Binary/{html['id']}", "title": "Narrative"}]
        return [html, document_for(report, report["presentedForm"])]

    def hold(self, resources):
        """Each drug is named by reference."""
        super().hold(resources)
        for order in [each for each in self.resources if "medicationCodeableConcept" in each]:
            drug = {"resourceType": "Medication", "id": f"m{order['id']}", "code": order["medicationCodeableConcept"]}
            del order["medicationCodeableConcept"]
            order["medicationReference"] = {"reference": f"Medication/{drug['id']}"}
            self.resources.append(drug)

    def objection(self, kind, query):
        given = dict(query)
        if kind == "Observation" and not given.keys() & {"category", "code"}:
            return "Must have either code or category."
        if {"procedure", "therapy"}.intersection(given.get("category", "").split(",")):
            return "Invalid category."
        return "Modifiers are not supported." * any(":" in name for name in given)  # no record shows one taken

    def search(self, kind, query):
        status, page = super().search(kind, query)
        if status == 200 and "entry" not in page:
            nothing = outcome("warning", "processing", "Resource request returns no results.")
            page["entry"] = [{"resource": nothing, "search": {"mode": "outcome"}}]
        return status, page


class OracleStub(_Vendor):
    """From content/millennium/r4/ in cerner/fhir.cerner.com. It takes only the parameters that are listed there.

    It gives no totals. Without `has_pdfs`, it is a site that lacks the product that prints them.
    """

    base_path, profile = "/r4/tenant", "oracle"
    lacks = frozenset({"MedicationStatement", "BodyStructure"})
    has_pdfs = True
    _PARAMETERS = (
        ("Observation", "category code date _lastUpdated _count"),
        ("DiagnosticReport", "category code date _lastUpdated _count"),
        ("DocumentReference", "category date _lastUpdated _count"),
        ("Encounter", "date _lastUpdated _count"),
        ("Procedure", "date _lastUpdated"),
        ("Condition", "category _lastUpdated"),
        ("ServiceRequest", "_lastUpdated _count"),
        ("MedicationRequest", "_lastUpdated _count"),
        ("MedicationAdministration", "_count"),
        ("FamilyMemberHistory", ""),
    )

    def __init__(self, resources=(), **more):
        super().__init__(resources, counts=False, **more)

    def hold(self, resources):
        """Everything has the time of its last update."""
        super().hold(resources)
        for each in self.resources:
            day = day if len(day := day_of(each)) == 10 else "2019-03-01"
            each["meta"] = {"lastUpdated": f"{day}T18:00:00Z"} | each.get("meta", {})

    def attach(self, report, text):
        forms = [
            binary(f"XR-{report['id']}", "application/pdf", as_pdf(text)),
            binary(f"XML-{report['id']}", "application/xml", as_cda(text)),
        ]
        report["presentedForm"] = [
            {"contentType": each["contentType"], "url": f"{self.base}/Binary/{each['id']}"} for each in forms
        ]
        return forms

    def objection(self, kind, query):
        given = dict(query)
        if unknown := given.keys() - {"patient", "offset", *dict(self._PARAMETERS)[kind].split()}:
            return f"{min(unknown)}: unsupported parameter"
        if int(given.get("_count", 0)) > (100 if kind in ("DiagnosticReport", "DocumentReference") else 200):
            return "_count: too large"
        if given.keys() >= {"date", "_lastUpdated"}:
            return "date and _lastUpdated may not be given together"
        return "date: a time is required" * any("T" not in value for name, value in query if name == "date")

    def read(self, kind, id, headers):
        status, *found = super().read(kind, id, headers)
        if kind != "Binary" or not found:
            return status, *found
        if id.startswith("XR-") and not self.has_pdfs:
            return self.refuse(404, "Clinical Reporting is not installed")
        if headers["Accept"] == found[0]["contentType"]:
            return 200, b64decode(found[0]["data"]), {"Content-Type": headers["Accept"]}
        return (200, *found) if headers["Accept"] == "application/fhir+json" else self.refuse(406, "Not acceptable")
