"""Recognises a resource by its name, where it has a local code or none. The patterns are in `valuesets/names/`."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec

from mappers.terminology.sieve import Sieve

FOLDER = Path(__file__).parents[1] / "valuesets" / "names"
LONGEST_NAME = 200
DRUG = "Medication"  # the type of a drug's name, whichever resource holds it

# Words beside a name that make it something else: denied, a relative's, only feared, or never carried out.
_NEVER_HAPPENED = (
    r"declined|refused|cancell?ed|deferred|postponed|no.show|not (done|performed|attend\w*)|invit\w+|remind\w+"
    r"|education|information\w*"
)
_ONLY_ASKED_FOR = r"\b(referr\w+|request\w*|order(ed)?|recommended|booked|booking|pre.?assessment)\b"
_ANOTHER_THING = {
    "Condition": r"\b(no|not|never|denies|denied|negative for|without|free of|ruled out|excluded|family|fhx?|relatives?"
    r"|(grand)?(mother|father|parent|son|daughter)s?|sisters?|brothers?|siblings?|aunts?|uncles?|cousins?|niece|nephew"
    r"|[mp]aternal|wife|husband|spouse|partner|screening|screen for|risk(?! features)|fear|worried|anxiety about"
    r"|susceptibility|counsell?ing|prevention)\b",
    "Procedure": rf"\b({_NEVER_HAPPENED}|no|not|never|dna|planned|scheduled|offered|advised|due(?! to)|awaiting|consent"
    r"|counsell?ing|discuss\w*|prep|family)\b",
    "Observation": r"\b(declined|refused|not done|invit\w+|remind\w+|family)\b",
    "DiagnosticReport": rf"\b({_NEVER_HAPPENED})\b",
    "ServiceRequest": rf"\b({_NEVER_HAPPENED})\b",
    "Encounter": rf"\b({_NEVER_HAPPENED}|dna)\b",
}
# After a name, these say something more about it, as in "rectal bleeding, no pain", and do not take it back.
_MORE_ABOUT_IT = (
    r"\b(without|(family history|fhx?) of) \w.*"
    r"|\bno (?!show|longer|(evidence|signs?|(personal )?history)( of( it)?)?\W*$)(?=\w)"
    r"|\bnot (?=(yet )?(biops|investigat|referred|treated)|otherwise|elsewhere|tender|painful|amplified|on |respond)"
)
_TAKEN_BACK = r"\w*\W+(is |was |care )?(absent|none|negative|declined|refused|discussed|discussion)\W*$"
_SUSPECTED = r"\b(suspected|suspicion|suspicious|possible|probable|query|rule out|r/o|concern|evaluat\w+ for)\b|\?"


class Name(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Its patterns are searched in a name in lower case."""

    types: tuple[str, ...]
    concept: str = ""
    concepts: tuple[str, ...] = ()
    plain: str = ""  # it can be nothing else
    likely: str = ""  # a card may only ask about it
    unless: str = ""
    also_coded: bool = False  # it refines a standard code too

    @property
    def meaning(self) -> tuple[str, ...]:
        return (self.concept, *self.concepts) if self.concept else self.concepts


class _File(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: tuple[Name, ...]
    brands: dict[str, str] = {}


@cache
def _files() -> list[_File]:
    return [msgspec.convert(tomllib.loads(path.read_text("utf-8")), _File) for path in sorted(FOLDER.glob("*.toml"))]


def names() -> tuple[Name, ...]:
    return tuple(name for file in _files() for name in file.name)


@cache
def _ingredients() -> dict[str, str]:
    return {brand: ingredient for file in _files() for brand, ingredient in file.brands.items()}


def generic(drug: str) -> str:
    """A drug's name in lower case, with each brand replaced by its ingredient."""
    return compiled("[a-z]+").sub(lambda word: _ingredients().get(word[0], word[0]), drug[:LONGEST_NAME].lower())


def drugs_named(text: str) -> frozenset[str]:
    return frozenset(concept for name, _ in recognised(DRUG, generic(text), False) for concept in name.meaning)


@cache
def _for_type(kind: str, is_coded: bool) -> Sieve[Name]:
    own = (name for name in names() if kind in name.types and (name.also_coded or not is_coded))
    return Sieve((name, (name.plain, name.likely)) for name in own)


@cache
def compiled(text: str) -> re.Pattern[str]:
    return re.compile(text)


def recognised(kind: str, label: str, is_coded: bool) -> Iterator[tuple[Name, bool]]:
    """Each name that fits the label of this type of resource, and whether it does so plainly."""
    text = " ".join(label[:LONGEST_NAME].lower().split())
    for name in _for_type(kind, is_coded).possible(text) if text else ():
        plain = name.plain and compiled(name.plain).search(text)
        match = plain or (name.likely and compiled(name.likely).search(text))
        if not match or (name.unless and compiled(name.unless).search(text)):
            continue
        before, after = text[: match.start()], text[match.end() :]
        beside = f"{before} {compiled(_MORE_ABOUT_IT).sub('', after)}" if match[0] else text
        if compiled("positive|abnormal").search(match[0]):  # a screening test's result, and not the call to have one
            beside = beside.replace("screening", "")
        if not is_another_thing(kind, beside) and not _is_taken_back(kind, name, beside, after):
            yield name, bool(plain) and not is_suspected(kind, beside)


def _is_taken_back(kind: str, name: Name, beside: str, after: str) -> bool:
    """A diagnosis that the next word denies, or a step that has only been asked for."""
    if kind == "Condition":
        return bool(compiled(_TAKEN_BACK).match(after))
    is_step = kind in ("Procedure", "DiagnosticReport") and not name.meaning[0].startswith("referral_")
    return is_step and bool(compiled(_ONLY_ASKED_FOR).search(beside))


def is_another_thing(kind: str, beside: str) -> bool:
    return kind in _ANOTHER_THING and bool(compiled(_ANOTHER_THING[kind]).search(beside))


def is_suspected(kind: str, beside: str) -> bool:
    return kind == "Condition" and bool(compiled(_SUSPECTED).search(beside))
