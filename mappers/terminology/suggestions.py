"""Suggests what a local code means, from its name, unit and values, for a person to review."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from statistics import median
from typing import Literal, NamedTuple

import msgspec

from mappers.quantity import Quantity
from mappers.terminology import names
from mappers.terminology.codes import Code, Terminology, value_sets
from mappers.terminology.shorthand import spelt_out, telling
from mappers.terminology.sieve import Sieve
from mappers.terminology.units import ANALYTES, Units
from mappers.terminology.vocabulary import Vocabulary

Confidence = Literal["high", "medium", "low"]
Results = Sequence[Quantity | None]  # None is a result in words
Evidence = Literal["none", "agrees", "doubtful", "disagrees"]

_TEST_TYPES = ("Observation", "DiagnosticReport", "ServiceRequest")
_STOOL_BLOOD = ("fit_qualitative", "fit_quantitative", "stool_blood_test_guaiac_or_unspecified")
_ENDS_IN_RESULT = re.compile(r"(?<![/(])\b(?:(positive|abnormal)|negative|normal)$", re.IGNORECASE)  # as Read terms do
_ONLY_A_VALUE = re.compile(r"(result|answer|side|site|status|grade|relative|generic)_|[tnm](\d|is)|stage_")


class Suggestion(NamedTuple):
    concepts: tuple[str, ...]  # the first is the one to name it by
    confidence: Confidence
    why: str


class _Test(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    concept: str
    pattern: str
    mnemonic: str = ""
    unlike: str = ""
    usual: tuple[float, float] | None = None
    any_specimen: bool = False


class _Tables(msgspec.Struct, forbid_unknown_fields=True):
    beside_a_test: frozenset[str]
    related: str
    about_a_test: str
    another_specimen: str
    other_units: frozenset[str]
    test: tuple[_Test, ...]
    results: dict[str, str]


class _Candidate(NamedTuple):
    concept: str
    confidence: Confidence  # from the name alone
    needs_unit: bool = False


@cache
def tables() -> _Tables:
    return msgspec.toml.decode((names.FOLDER.parent / "suggestions.toml").read_bytes(), type=_Tables)


@cache
def _tests() -> Sieve[_Test]:
    return Sieve((test, (test.pattern, test.mnemonic)) for test in tables().test)


def suggest(kind: str, label: str, vocabulary: Vocabulary, results: Results = ()) -> Suggestion | None:
    """For the code of a resource of this type. `results` are some of those seen under it."""
    found: dict[str, Suggestion] = {}
    for concept, confidence, needs_unit in candidates(kind, label, vocabulary.terminology):
        evidence = _evidence(concept, results, vocabulary.units)
        if concept in _STOOL_BLOOD and (evidence == "agrees" or re.search(r"\bq-?fit|\bquant|numeric", label, re.I)):
            concept = "fit_quantitative"
        if evidence == "agrees":
            found.setdefault(concept, Suggestion((), "high", "its name, unit and values"))
        elif evidence == "doubtful" and confidence != "low":
            found.setdefault(concept, Suggestion((), "low", "its name, though its unit or values are unusual"))
        elif evidence == "none" and not needs_unit:
            found.setdefault(concept, Suggestion((), confidence, "its name"))
    if not found:
        return None
    concepts = list(found)
    if not results and concepts[0] in _STOOL_BLOOD and (said := _ENDS_IN_RESULT.search(label)):
        concepts.append("stool_blood_positive" if said[1] else "stool_blood_negative")
    return found[concepts[0]]._replace(concepts=tuple(dict.fromkeys(concepts)))


def suggest_result(label: str, terminology: Terminology) -> Suggestion | None:
    """For a code that is a result's value, a conclusion or a body site."""
    text = spelt_out(label)
    concepts = _same_words(text, terminology) or [c for c, p in tables().results.items() if _has(p, text)][:1]
    return Suggestion(tuple(concepts), "high", "its name") if concepts else None


def is_related(label: str) -> bool:
    return _has(tables().related, spelt_out(label))


@lru_cache(maxsize=20_000)
def candidates(kind: str, label: str, terminology: Terminology) -> tuple[_Candidate, ...]:
    """What the name alone allows, the surest first."""
    text = spelt_out(label, kind)
    if kind == "Observation" and _has(tables().about_a_test, text):
        return ()
    named = [each for each in _named(kind, text) or _named(kind, label) if not _is_ruled_out(each.concept, text)]
    alike = [_Candidate(each, "high") for each in _worded_alike(text, terminology)]
    if not named and kind in _TEST_TYPES:
        hinted = (_hinted(test, text) for test in _tests().possible(text))
        named = [each for each in hinted if each and (kind == "Observation" or each.confidence != "low")][:1]
    if not any(each.concept == "smoking_status" for each in named):  # "tobacco use" asks, and is also a diagnosis
        named += alike
    if not named and kind != "Observation":
        named = _by_its_start(kind, text, terminology)
    return tuple(sorted(dict.fromkeys(named), key=lambda each: (each.confidence != "high", each.concept == "cancer")))


def _named(kind: str, wording: str) -> list[_Candidate]:
    """A diagnosis that is only suspected is left out, since mapping it would make it certain."""
    return [
        _Candidate(concept, "high" if is_plain else "medium")
        for name, is_plain in names.recognised(kind, wording, is_coded=False)
        for concept in name.meaning
        if is_plain or kind != "Condition"
    ]


def _has(pattern: str, text: str) -> bool:
    return bool(pattern and names.compiled(pattern).search(text))


def _word_set(text: str) -> frozenset[str]:
    return frozenset(word.removesuffix("s") for word in telling(text))


@cache
def _codes_by_words() -> dict[frozenset[str], list[Code]]:
    """Other systems' names, such as those of the HL7 flags, mean little without their context."""
    index = defaultdict(list)
    for code in value_sets():
        if code.system in ("snomed", "loinc", "icd10", "icd9", "cpt", "ajcc"):
            index[_word_set(spelt_out(code.display))].append(code)
    return {words: codes for words, codes in index.items() if words}


def _same_words(text: str, terminology: Terminology) -> list[str]:
    """The concepts of the standard code whose name has the same words, in any order."""
    codes = _codes_by_words().get(_word_set(text))
    if not codes:
        return []
    first = codes[0]
    return list(dict.fromkeys((first.concept, *sorted(terminology.of_code(first.system, first.code)))))


def _worded_alike(text: str, terminology: Terminology) -> list[str]:
    concepts = _same_words(text, terminology)
    return [each for each in concepts if not (_ONLY_A_VALUE.match(each) or _is_ruled_out(each, text))]


def _by_its_start(kind: str, text: str, terminology: Terminology) -> list[_Candidate]:
    """Qualifiers come last, as in "abdominal pain, left lower quadrant"."""
    words, like = telling(text), kind if kind == "Condition" else "Procedure"
    if not (names.is_another_thing(like, text) or names.is_suspected(like, text)):
        for length in reversed(range(1, len(words))):
            if concepts := _worded_alike(" ".join(words[:length]), terminology):
                return [_Candidate(each, "low") for each in concepts if not _is_ruled_out(each, text)]
    return []


@cache
def _test_of(concept: str) -> _Test | None:
    concept = concept.replace("fit_quantitative", "fit_qualitative")
    return next((test for test in tables().test if test.concept == concept), None)


def _is_ruled_out(concept: str, text: str) -> bool:
    if (test := _test_of(concept)) is None:
        return False
    is_of_blood = bool(test.usual) and not test.any_specimen
    return _has(test.unlike, text) or (is_of_blood and _has(tables().another_specimen, text))


def _hinted(test: _Test, text: str) -> _Candidate | None:
    """A mnemonic, or a measured test's name, is only weak evidence where other words stand beside it."""
    pattern = next((each for each in (test.pattern, test.mnemonic) if _has(each, text)), None)
    if pattern is None or _is_ruled_out(test.concept, text):
        return None
    others = set(telling(names.compiled(pattern).sub("", text))) - tables().beside_a_test
    is_alone = all(word.isdigit() for word in others)
    if pattern == test.pattern:
        return _Candidate(test.concept, "medium" if is_alone or not test.usual else "low")
    if is_alone and not test.usual:
        return _Candidate(test.concept, "medium")
    return _Candidate(test.concept, "low", needs_unit=True)


def _evidence(concept: str, results: Results, units: Units) -> Evidence:
    """Whether the usual unit and the median value are those of this test."""
    numbers, test = [each for each in results if each and each.value is not None], _test_of(concept)
    if concept in _STOOL_BLOOD:  # a level in ng/mL cannot be converted, but is a level
        is_level = any(units.convert(each, "fit").value is not None or _unit(each) == "ng/ml" for each in numbers)
        return "agrees" if is_level else "disagrees" if "%" in map(_unit, numbers) else "none"
    if test and test.mnemonic and not test.usual:  # a receptor is given in words, or as a percentage
        return "disagrees" if {_unit(each) for each in numbers} - {"", "%"} else "none"
    if not (test and test.usual and results):
        return "none"
    if not numbers:
        return "doubtful"
    analyte, (low, high) = ANALYTES.get(concept, concept), test.usual
    if levels := [level for each in numbers if (level := units.convert(each, analyte).value) is not None]:
        return "agrees" if low <= median(levels) <= high else "disagrees"
    unit = Counter(map(_unit, numbers)).most_common(1)[0][0]
    is_anothers = any(units.factor(other, unit) for other in units.analytes)
    if is_anothers or unit in map(str.lower, tables().other_units):
        return "doubtful"
    return "none" if low <= median(each.value or 0 for each in numbers) <= high else "doubtful"


def _unit(quantity: Quantity) -> str:
    return (quantity.unit or quantity.code or "").strip().lower()
