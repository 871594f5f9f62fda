"""How one EHR is searched: our queries, as its vendor documents them and as the site has changed them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qs, quote

from cds_service.config.schema import PATIENT_TOKEN, Ehr
from mappers.queries import MEASUREMENTS, OPTIONAL, OPTIONAL_TYPES, OTHER_RESULTS, SEARCHES, SELDOM_READ
from mappers.terminology.codes import (
    IGNORED,
    SYSTEMS,
    TEXT_SYSTEM,
    Concepts,
    Terminology,
    concept_set,
    result_concepts,
    value_sets,
)

EPIC_BASE = re.compile(r"(.*/api/FHIR)/R4/?", re.IGNORECASE)
LONGEST_CODE_LIST = 1700  # characters: by default IIS refuses a query of over 2,048
_PAGE_SIZES = {"DiagnosticReport": 100, "DocumentReference": 100}  # Oracle's most; for other types it is 200
_UNCOUNTED_AT_ORACLE = ("Condition", "Procedure", "FamilyMemberHistory")  # it documents no _count for these
_NOT_AT_EPIC = ("procedure", "therapy")  # it answers 400 to these categories

_HAEMOGLOBIN = concept_set("haemoglobin", "blood_count")  # a panel may hold it as a component
_SELDOM_READ, _MEASURED = concept_set(*SELDOM_READ), concept_set(*MEASUREMENTS)
_ROUTINE = _HAEMOGLOBIN | _SELDOM_READ | _MEASURED  # a chart may have thousands


class Way(NamedTuple):
    """One way to make a search. Its URLs, which are relative to the base, together find everything."""

    urls: tuple[str, ...]
    by_category: bool = False  # one URL for each, so a server that refuses one merely lacks that category
    seldom_read: tuple[str, ...] = ()  # further URLs, whose later pages can wait until a rule asks for their results
    sample: str = ""  # the URL whose few results show when the others were taken


def template(ehr: Ehr, key: str) -> str:
    """The query, with a prefetch token in place of the patient's id."""
    query = SEARCHES[key]
    if ehr.profile == "epic":
        query = query._replace(category=",".join(c for c in query.category.split(",") if c not in _NOT_AT_EPIC))
    if ehr.profile == "oracle":  # it has no modifiers, but needs no category
        query = query._replace(but_category="")
    return ehr.queries.get(key) or query.url(PATIENT_TOKEN)


def optional_types(ehr: Ehr, unsupported: frozenset[str]) -> list[str]:
    """Those that the app asks leave to read, and can do without.

    Epic grants Binary with the app's APIs, and asking it for that scope is reported to break the sign-in.
    """
    is_epic = ehr.profile == "epic" or EPIC_BASE.fullmatch(ehr.fhir_base)
    usual = [kind for kind in OPTIONAL_TYPES if not (is_epic and kind == "Binary")]
    asked = usual if not ehr.smart or ehr.smart.also_read is None else ehr.smart.also_read
    lacking = unsupported | {query.resource_type for key, query in OPTIONAL.items() if key in unsupported}
    return [kind for kind in asked if kind not in lacking]


def can_prefetch(ehr: Ehr, key: str) -> bool:
    return key != OTHER_RESULTS or ehr.profile == "standard" or key in ehr.queries


def categories_in(url: str) -> list[str]:
    return _tokens(url, "category")


def codes_in(url: str) -> set[str]:
    return {token.rpartition("|")[2] for token in _tokens(url, "code")}


def _tokens(url: str, parameter: str) -> list[str]:
    return [token for value in parse_qs(url.partition("?")[2]).get(parameter, ()) for token in value.split(",")]


def address(ehr: Ehr, key: str, patient_id: str) -> str:
    return template(ehr, key).replace(PATIENT_TOKEN, quote(patient_id, safe=""))


def paged(ehr: Ehr, url: str) -> str:
    """Asks for the largest pages."""
    kind, _, parameters = url.partition("?")
    if not parameters or "_count=" in parameters or (ehr.profile == "oracle" and kind in _UNCOUNTED_AT_ORACLE):
        return url
    return f"{url}&_count={_PAGE_SIZES.get(kind, 200)}"


def ways(ehr: Ehr, key: str, patient_id: str, terminology: Terminology, with_labs: bool = False) -> Iterator[Way]:
    """The best first. Each of the others is for a server that refuses the one before.

    `with_labs` says that `labs` is being fetched too. If that is by code, it finds those codes in any category.
    """
    url = address(ehr, key, patient_id)
    in_any_category = paged(ehr, SEARCHES["labs"]._replace(category="").url(quote(patient_id, safe="")))

    def coded(concepts: Concepts | None) -> tuple[str, ...]:
        return tuple(in_any_category + codes for codes in by_code(terminology, concepts))

    def known_results() -> Way:
        return Way((*coded(_HAEMOGLOBIN), *coded(None)), seldom_read=coded(_SELDOM_READ))

    if ehr.codes_mapped and key == "vitals":
        yield Way(coded(_MEASURED))
    if ehr.codes_mapped and key == "labs":
        yield known_results()
    if can_prefetch(ehr, key):
        yield Way((paged(ehr, url),))
    if key == OTHER_RESULTS:
        way = Way(()) if with_labs and ehr.codes_mapped else known_results()._replace(sample=coded(_HAEMOGLOBIN)[0])
        is_unfiltered = ehr.profile == "oracle" and key not in ehr.queries  # which is given up if it proves long
        yield way._replace(urls=(paged(ehr, url), *way.urls)) if is_unfiltered else way
    elif len(categories := categories_in(url)) > 1:
        rest = "&".join(each for each in url.split("&") if not each.startswith("category="))
        yield Way(tuple(paged(ehr, f"{rest}&category={quote(each)}") for each in categories), by_category=True)
    elif paged(ehr, url) != url:
        yield Way((url,))


@lru_cache(maxsize=64)
def by_code(terminology: Terminology, concepts: Concepts | None) -> list[str]:
    """Filters, to add to a search, that together find these results, or else all that are read but the routine."""
    standard = (c for c in value_sets() if c.system in ("loinc", "snomed") and c.concept in result_concepts())
    local = (code for code in terminology.local_codes if code.concept != IGNORED and code.system != TEXT_SYSTEM)
    return code_filters(
        (SYSTEMS.get(code.system, (code.system,))[0], code.code)
        for code in (*standard, *local)
        if not code.code.endswith("*") and (code.concept in concepts if concepts else code.concept not in _ROUTINE)
    )


def for_undated(terminology: Terminology) -> tuple[list[str], list[str]]:
    """Filters for all the results that are read: those that often matter, and the others."""
    often = [*by_code(terminology, None), *by_code(terminology, _HAEMOGLOBIN)]
    return often, by_code(terminology, _SELDOM_READ | _MEASURED)


def code_filters(codes: Iterable[tuple[str, str]]) -> list[str]:
    """For these pairs of a system and a code."""
    tokens = (f"{_escaped(system)}|{_escaped(code)}" for system, code in codes)
    lists = [""]
    for code in (quote(token, safe=":/") for token in dict.fromkeys(tokens)):
        if len(lists[-1]) + len(code) > LONGEST_CODE_LIST:
            lists.append("")
        lists[-1] += f",{code}"
    return [f"&code={each[1:]}" for each in lists if each]


def _escaped(code: str) -> str:
    return "".join(f"\\{character}" if character in "\\,|$" else character for character in code)
