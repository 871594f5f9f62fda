"""The sieve may offer too much, but never leaves out a pattern that `re` would find."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mappers.terminology import names
from mappers.terminology.codes import value_sets
from mappers.terminology.sieve import Sieve
from mappers.terminology.suggestions import tables

SHIPPED = [each for name in names.names() for each in (name.plain, name.likely) if each]
SHIPPED += [each for test in tables().test for each in (test.pattern, test.mnemonic) if each]
_PIECES = st.sampled_from(["a", "b", "ab", "é", "1", " ", "-", ".", "[ab]", r"\b", r"\B", "^", "$", "(?<=a)", "(?<! )"])
_FORMS = st.sampled_from(
    ["{}{}", "{}{}", "({}|{})", "(?:{})?{}", "({})+{}", "{}({})*?", "(?={}){}", "{}(?!{})", "(?i:{}){}", "(?>{}){}"]
)
_PATTERNS = st.recursive(_PIECES, lambda inner: st.builds(str.format, _FORMS, inner, inner), max_leaves=7)


def sieve_of(patterns):
    return Sieve((each, [each]) for each in patterns)


@pytest.mark.parametrize(
    ("text", "possible"),
    [
        ("fobt x3", [r"\bfobt?\b|guaiac"]),
        ("stool-guaiac", [r"\bfobt?\b|guaiac"]),
        ("ifobt", []),
        ("hb, blood", [r"^(?=.*\bhb\b)"]),
        ("hba1c", []),
        ("hemoglobin fob", [r"\bfobt?\b|guaiac", "ha?emoglobin"]),
    ],
)
def test_it_offers_only_patterns_with_a_clue_in_the_text(text, possible):
    assert sieve_of([r"\bfobt?\b|guaiac", r"^(?=.*\bhb\b)", "ha?emoglobin"]).possible(text) == possible


def test_a_pattern_with_no_clue_is_always_offered_and_an_empty_one_never():
    assert sieve_of([r"\d+", "", "(?i)FIT"]).possible("fit") == [r"\d+", "(?i)FIT"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(_PATTERNS, st.lists(st.text("abAé1 -\n", max_size=6), min_size=8, max_size=8))
def test_any_pattern_that_is_found_is_offered(pattern, texts):
    sieve = sieve_of([pattern])
    assert all(sieve.possible(text) for text in texts if re.search(pattern, text))


def test_the_shipped_patterns_are_offered_for_every_code_that_they_name():
    sieve, offered = sieve_of(SHIPPED), 0
    texts = sorted({code.display.lower() for code in value_sets()})[::3]
    for text in texts:
        offered += len(possible := sieve.possible(text))
        assert {each for each in SHIPPED if names.compiled(each).search(text)} <= set(possible), text
    assert offered < len(texts) * len(SHIPPED) / 10
