"""One pass over a patient's FHIR resources: keep those that matter, by concept, and note what is missing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, lru_cache

import msgspec
from msgspec import Raw

from mappers import fhir
from mappers.decoding import UNREADABLE, printable
from mappers.queries import BY_TYPE, DRUG_TYPES, QUERIES, SEARCHES
from mappers.reading import syndromes
from mappers.reading.person import Person
from mappers.reading.versions import OLD_TYPES, TELLING_TYPES, Version
from mappers.terminology.codes import GENERIC, ILLEGIBLE, NONE, PROFILES, UNCODED, Concepts, Terminology
from mappers.terminology.titles import TEXT
from mappers.terminology.vocabulary import Vocabulary

INDIRECT = "indirect"  # only a full read can tell its concepts, as with a drug named by reference
_INDIRECT: Concepts = frozenset({INDIRECT})
HOLDS_RESULTS = "holds-results"
_WORDED: Concepts = frozenset({"worded"})  # a report may keep its text in such a result
_VISIT: Concepts = frozenset({"visit"})
_ALWAYS_KEPT = frozenset(
    {"Patient", "OperationOutcome", "Binary", "Medication", "BodyStructure", "FamilyMemberHistory"}
)
_CODED_TYPES = frozenset({"Condition", "Observation", "Procedure", "DiagnosticReport", "ServiceRequest"})
_TOLD_BY_MORE = ("Condition", "DocumentReference", "Encounter")  # than its head: by a profile, a title or a type
_TYPE_NAME = re.compile(r"[A-Z][a-z][A-Za-z]{1,60}")
_MCODE = re.compile(b"mcode-")
_WITHHELD = re.compile(r"not authorized for (\w+) - ([^.]+)")

TYPES_READ = _ALWAYS_KEPT.union(DRUG_TYPES, _CODED_TYPES, {"Encounter", "DocumentReference"}) - {"OperationOutcome"}
_REFUSALS = ("security", "login", "forbidden", "suppressed", "not-supported")  # of an OperationOutcome's issue


class Gap(StrEnum):
    """The kinds of failed search that are treated apart, each with its wording."""

    CUT_SHORT = "only part of it was sent"  # it is worth fetching again
    ERROR = "the EHR reported an error"  # a query in other words may still be answered
    NOT_EXPORTED = "not exported"  # it leaves inputs unknown, and does not stop an assessment


class ChartError(ValueError):
    """Input that is not one patient's FHIR R4 record. The message names the cause and quotes no value."""


def old_version(sign: str) -> ChartError:
    return ChartError(f"the data is from an older version of FHIR, DSTU2 or STU3, and only R4 is read: {sign}")


def _is_refusal(outcome: Raw | bytes) -> bool:
    try:
        return any(issue.code in _REFUSALS for issue in fhir.decode_outcome(outcome).issue)
    except UNREADABLE:
        return False


def concepts_of(head: fhir.Head, json: Raw | bytes, terminology: Terminology) -> Concepts:
    """What to file a resource under. With none, it can be dropped and no assessment changes."""
    kind = head.resource_type
    if kind in _CODED_TYPES:
        of_code = terminology.of_code_json[kind]
        concepts = of_code[bytes(head.code)] if head.code else of_code[b"null"] if kind == "DiagnosticReport" else NONE
        if head.component:
            concepts = concepts.union(*(of_code[bytes(p.code)] for p in head.component if p and p.code))
        if head.conclusion_code:
            concepts = concepts.union(*(terminology.of_json[bytes(code)] for code in head.conclusion_code))
        if kind == "Condition" and _MCODE.search(json):
            concepts |= profile_concepts(fhir.decode_profiled(json).meta)
        if head.note and kind == "Condition":
            concepts |= syndromes.in_note(json, terminology)
        if head.contained and any(_as_result(each, terminology) for each in head.contained):
            concepts |= {HOLDS_RESULTS}
        return _WORDED if not concepts and (head.value_string or head.note) and kind == "Observation" else concepts
    if kind == "DocumentReference":
        return frozenset(
            name for name in terminology.match(fhir.decode_document(json).title, kind=kind) if name.startswith(TEXT)
        )
    if kind == "Encounter":  # it may date another resource, whatever it is
        return terminology.match(*fhir.decode_encounter(json).names, kind=kind) - {UNCODED} | _VISIT
    if kind in DRUG_TYPES:
        if not head.medication_codeable_concept:
            return _INDIRECT
        return terminology.of_drug_json[bytes(head.medication_codeable_concept)]
    return _concepts_by_type(kind)


def _as_result(contained: Raw, terminology: Terminology) -> Concepts:
    """The concepts of a contained resource, if it is an Observation. A fault in it costs its holder nothing."""
    try:
        head = fhir.decode_head(contained)
        head.contained = None  # FHIR allows no deeper nesting
        return concepts_of(head, contained, terminology) if head.resource_type == "Observation" else NONE
    except UNREADABLE:
        return frozenset({ILLEGIBLE}) if _type_of(contained) == "Observation" else NONE


def _type_of(json: Raw) -> str | None:
    try:
        return fhir.decode_named(json).resource_type
    except UNREADABLE:
        return None


@lru_cache(maxsize=256)
def _concepts_by_type(kind: str) -> Concepts:
    if not _TYPE_NAME.fullmatch(kind):  # "observation" is not a type that we can safely pass over
        raise msgspec.ValidationError("resourceType is not the name of a type")
    return _INDIRECT if kind in _ALWAYS_KEPT or kind in OLD_TYPES else NONE


def profile_concepts(meta: fhir.Meta | None) -> Concepts:
    names = (profile.partition("|")[0].rpartition("/")[2] for profile in (meta.profile if meta else ()))
    return frozenset(PROFILES[name] for name in names if name in PROFILES)


def _by_type_and_concept() -> dict[str, dict[str, list[fhir.Entry]]]:
    return defaultdict(lambda: defaultdict(list))


class Record:
    """Fill it with `add_page`, `add_entries` and `fail`, then read it through a `Chart`."""

    def __init__(self, vocabulary: Vocabulary, patient_id: str | None = None) -> None:
        self.vocabulary = vocabulary
        self.patient_id = patient_id
        self.answered = set(vocabulary.unsupported)  # the queries that need no further fetch
        self.failures: dict[str, str] = {}  # why a query cannot be taken as complete
        self.broken: set[str] = set()  # the failures of searches that the site offers
        self.filed: dict[str, dict[str, list[fhir.Entry]]] = _by_type_and_concept()
        self.drafts: list[fhir.Entry] = []  # the orders that an order hook is about
        self.passed_over: list[fhir.Entry] = []  # of no concern, so a report that lists one need not have it fetched
        self.refused: dict[str, str] = {}  # the references that a server did not give, with the reason
        self.codes: dict[tuple[str, bytes], fhir.Entry] = {}  # an entry for each type and code that was kept
        self.patients: list[Person] = []
        self.sent: dict[str | None, int] = {}  # how many entries have come for each query that sent a Bundle
        self.results_asked: set[str] = set()  # the concepts that its charts have sought among the Observations
        self.reader: object = None  # see `Reader.of`
        self._contained: dict[fhir.Entry, list[fhir.Contained]] = {}
        self._version = Version()

    def add_page(self, query: str | None, sent: Raw | bytes | fhir.Page) -> str | None:
        """Take the answer to a query, or one page of it, and return the address of the next page, if any.

        A caller that does not follow that address must `fail` the query.
        """
        if query:
            self.answered.add(query)
        if isinstance(sent, fhir.Page):
            page = sent
        elif len(sent) < 16 and bytes(sent).strip() == b"null":
            return None
        elif (page := self.decode_page(query, sent)).resource_type != "Bundle":
            self._add_lone(query, page.resource_type, sent)
            return None
        self.add_matches(query, page.entry or ())
        if (following := page.link and page.following) and following.url:
            return following.url
        if query and (following or (page.total or 0) > self.sent[query]):
            self.fail(query, Gap.CUT_SHORT)
        return None

    @staticmethod
    def decode_page(query: str | None, sent: Raw | bytes | fhir.Page) -> fhir.Page:
        try:
            return sent if isinstance(sent, fhir.Page) else fhir.decode_page(sent)
        except UNREADABLE as error:
            raise ChartError(f"{query or 'the input'} is not a FHIR R4 resource: {error}") from error

    def add_matches(self, query: str | None, entries: Sequence[fhir.Entry]) -> None:
        """Some of what a search found. The caller follows its pages."""
        if query:
            self.answered.add(query)
        self.sent[query] = self.sent.get(query, 0) + len(entries)
        if entries:
            self.add_entries(entries, query)

    def add_entries(self, entries: Iterable[fhir.Entry], query: str | None = None) -> None:
        self.reader = None
        decode_head, encode, of_head = fhir.decode_head, msgspec.json.encode, self.vocabulary.terminology.of_head
        for entry in entries:
            try:
                if (concepts := of_head.get(encode(head := decode_head(entry.resource)))) is NONE:
                    self.passed_over.append(entry)
                else:
                    self._add(entry, head, concepts or self._concepts_of(head, entry.resource), query)
            except UNREADABLE as error:
                self._note_unreadable(entry, query, error)

    def _concepts_of(self, head: fhir.Head, json: Raw) -> Concepts:
        """Remembers them for the next resource with this head, if it tells them and holds nothing of the patient's."""
        terminology = self.vocabulary.terminology
        concepts = concepts_of(head, json, terminology) or NONE
        if head.resource_type in _TOLD_BY_MORE or head.note or head.value_string or head.contained:
            return concepts
        return terminology.of_head.keep(msgspec.json.encode(head), concepts)

    def _add(self, entry: fhir.Entry, head: fhir.Head, concepts: Concepts, query: str | None) -> None:
        kind = head.resource_type
        if kind in TELLING_TYPES and not self._version.surely_r4 and (concepts or kind == "Condition"):
            self._version.note(kind, entry.resource)
        if not concepts:
            self.passed_over.append(entry)
        elif kind == "Patient":
            self.patients.append(Person(fhir.decode_patient(entry.resource), entry.full_url))
        elif kind == "OperationOutcome":
            self._note_issues(fhir.decode_outcome(entry.resource), query)
        elif kind in OLD_TYPES:
            raise old_version(f"it has a {kind}")
        else:
            self._file(entry, kind, concepts)
            self.codes[kind, bytes(head.code)] = entry

    def _file(self, entry: fhir.Entry, kind: str, concepts: Concepts) -> None:
        for concept in concepts:
            self.filed[kind][concept].append(entry)
            if concept in GENERIC and kind == "Observation":  # its value may name a diagnosis
                self.filed["Condition"][INDIRECT].append(entry)
        if HOLDS_RESULTS in concepts:
            for inner in self.contained_in(entry):
                self._file(inner, "Observation", _as_result(inner.resource, self.vocabulary.terminology))

    def contained_in(self, holder: fhir.Entry) -> list[fhir.Contained]:
        if holder not in self._contained:
            inner = fhir.decode_container(holder.resource).contained or ()
            self._contained[holder] = [fhir.Contained(json, holder=holder) for json in inner]
        return self._contained[holder]

    def entries(self, *kinds: str) -> list[fhir.Entry]:
        """What was kept of these types, or of all, each entry once. A contained one is there in its holder."""
        filed = (entries for kind in kinds or self.filed for entries in self.filed.get(kind, {}).values())
        return list(dict.fromkeys(entry for entries in filed for entry in entries if type(entry) is fhir.Entry))

    def narrowed(self, keep: Callable[[fhir.Entry], bool]) -> "Record":
        """The same record with only some of its clinical resources."""
        other = copy(self)
        other.filed, other.reader = _by_type_and_concept(), None
        for kind, by_concept in self.filed.items():
            for concept, entries in by_concept.items():
                if kept := list(filter(keep, entries)):
                    other.filed[kind][concept] = kept
        return other

    def assuming_patient(self) -> "Record":
        """The same record, readable though its Patient has not been sent."""
        other = copy(self)
        other.person, other.reader = (
            self.person if self._names_patient() else Person(fhir.Patient(self.patient_id)),
            None,
        )
        return other

    def _names_patient(self) -> bool:
        return any(self.patient_id in person.ids for person in self.patients)

    def fail(self, query: str, reason: str, *, is_offered: bool = True) -> None:
        """`reason` follows the query's label on a card, so it must hold no address or token.

        A search that the site does not send, grant or have is not offered, and will fail for every patient.
        """
        self.answered.add(query)
        if is_offered:
            self.broken.add(query)
        if query not in self.vocabulary.unsupported:
            self.failures[query] = min(reason, self.failures.get(query, reason))

    def forget(self, query: str) -> None:
        """So that it can be asked again. What it brought stays, and counts once if it comes again."""
        self.answered.discard(query)
        self.failures.pop(query, None)
        self.broken.discard(query)

    def lacks(self, query: str) -> None:
        """The server has said that it has no such search, which is as if the site had."""
        self.answered.add(query)
        self.vocabulary = replace(self.vocabulary, unsupported=self.vocabulary.unsupported | {query})

    def require_r4(self) -> None:
        if sign := self._version.objection:
            raise old_version(sign)

    def require_usable(self) -> None:
        """A record with no patient, or not in R4, is the caller's error and no model's."""
        self.require_r4()
        self.person  # noqa: B018

    def take_as_whole(self) -> None:
        """Declare that whatever was not added does not exist."""
        self.answered.update(QUERIES)

    def failure(self, query: str) -> str | None:
        return self.failures.get(query) if query in self.answered else "not sent"

    def failures_among(self, queries: frozenset[str]) -> dict[str, str]:
        if not self.failures and queries <= self.answered:
            return {}
        return {query: reason for query in queries if (reason := self.failure(query))}

    @cached_property
    def person(self) -> Person:
        person = self._choose_person()
        if len(self.patients) > 1:
            person.absorb(self.patients)
        return person

    def _choose_person(self) -> Person:
        people = {person.id: person for person in sorted(self.patients, key=lambda person: person.updated)}
        if self.patient_id is not None:
            named = [person for person in people.values() if self.patient_id in person.ids]
            if not named:
                raise ChartError("the Patient is not the one asked about" if people else "there is no Patient")
            return people.get(self.patient_id, named[0])
        merged = {id for person in people.values() for id in person.replaces}
        current = [person for person in people.values() if person.id not in merged and not person.replaced_by]
        if len(current := current or list(people.values())) != 1:
            raise ChartError(f"there are {len(current)} Patients, not one" if people else "there is no Patient")
        return current[0]

    def _add_lone(self, query: str | None, kind: str, json: Raw | bytes) -> None:
        if query and kind == "OperationOutcome":
            self.fail(query, Gap.ERROR, is_offered=not _is_refusal(json))
        elif query and kind != SEARCHES[query].resource_type:
            raise ChartError(f"{query} must be a Bundle of {SEARCHES[query].resource_type} resources")
        else:
            self.add_entries([fhir.Entry(Raw(json))], query)

    def _note_issues(self, outcome: fhir.OperationOutcome, query: str | None) -> None:
        for issue in outcome.issue:
            named = _WITHHELD.search(issue.diagnostics or "")
            if named and named[2] in self.vocabulary.harmless_to_withhold:
                continue
            if issue.severity in ("error", "fatal"):
                reason: str = Gap.ERROR
            elif issue.code in ("suppressed", "incomplete", "too-costly", "timeout"):
                reason = f"the EHR withheld {printable(named[2][:50]) if named else 'part of it'}"
            else:
                continue
            for affected in [query] if query else BY_TYPE.get(named[1], ()) if named else ():
                self.fail(affected, reason, is_offered=issue.code not in _REFUSALS)

    def _note_unreadable(self, entry: fhir.Entry, query: str | None, error: Exception) -> None:
        if not entry.resource:  # an entry may hold only a link or a response
            return
        kind = _type_of(entry.resource)
        if kind == "Patient":
            raise ChartError(f"the Patient is not FHIR R4: {error}") from error
        if kind in TYPES_READ and kind not in ("Encounter", "Binary"):
            self.filed[kind][ILLEGIBLE].append(entry)
        elif kind == "OperationOutcome" or not _TYPE_NAME.fullmatch(kind or ""):
            for affected in [query] if query else QUERIES:
                self.fail(affected, "an entry is not a FHIR resource")
