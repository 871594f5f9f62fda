"""Spells out the shorthand in which hospitals name their tests and orders. The tables are in `shorthand.toml`."""

import re
from functools import cache, lru_cache

import msgspec

from mappers.terminology import names
from mappers.terminology.codes import value_sets
from mappers.terminology.sieve import Sieve

_WORD = re.compile(r"[^\W\d_]{3,}|[^\W_]+")  # FOBT1 is two words, and T4 is one
_BRITISH = re.compile(r"a(?=e)|(?<=tumo)u|\bo(?=estr)|(?<=rrh)o(?=e)")
# Apostrophes, the stops in T.S.H., LOINC's properties, and the tags before Read terms.
_MARKS = re.compile(r"['’]|(?<=\b[a-z])\.(?=[a-z]\b)|\[[^]]*/[^]]*\]|\[(presence|[dvxm])\]")
_SHORTENED = re.compile(r"\b([a-z]{5,}|[^\W\daeiou]{4})\b")


class _Tables(msgspec.Struct, forbid_unknown_fields=True):
    filler: str
    long_words: str
    abbreviations: dict[str, str]
    abbreviations_outside_results: dict[str, str]


@cache
def _tables() -> _Tables:
    return msgspec.toml.decode((names.FOLDER.parent / "shorthand.toml").read_bytes(), type=_Tables)


def spelt_out(label: str, kind: str = "Observation") -> str:
    """In lower case and American spelling, with no punctuation or abbreviation."""
    text = " ".join(_words(label[: names.LONGEST_NAME].replace("?", " query ")))
    pattern, words, sieve = _abbreviations(kind == "Observation")
    text = _SHORTENED.sub(lambda found: _in_full(found[0]), text)
    if not any(names.compiled(each).search(text) for each in sieve.possible(text)):  # far quicker than `pattern`
        return text
    return pattern.sub(lambda found: words[(found.lastindex or 0) - 1], text).strip()


def telling(text: str) -> list[str]:
    """The words that say what a thing is."""
    return [word for word in text.split() if word not in _filler()]


def _words(text: str) -> list[str]:
    return _WORD.findall(_BRITISH.sub("", _MARKS.sub("", text.lower())))


@lru_cache(maxsize=20_000)
def _in_full(word: str) -> str:
    """The long word of which it is the start, as in COLONOSC, or some of the letters, as in THYRGLB."""
    if word in _ordinary_words():
        return word
    alike = (each for each in _tables().long_words.split() if each[0] == word[0] and _is_within(word, each))
    return min(alike, key=len, default=word)


def _is_within(short: str, long: str) -> bool:
    rest = iter(long)
    return all(letter in rest for letter in short)


@cache
def _ordinary_words() -> frozenset[str]:
    return frozenset(_words(" ".join(code.display for code in value_sets())))


@cache
def _abbreviations(in_result: bool) -> tuple[re.Pattern[str], list[str], Sieve[str]]:
    table = ({} if in_result else _tables().abbreviations_outside_results) | _tables().abbreviations
    any_one = re.compile(r"\b(?:{})\b".format("|".join(f"({each})" for each in table.values())))
    singly = [rf"\b(?:{each})\b" for each in table.values()]
    return any_one, list(table), Sieve((each, [each]) for each in singly)


@cache
def _filler() -> frozenset[str]:
    return frozenset(_tables().filler.split())
