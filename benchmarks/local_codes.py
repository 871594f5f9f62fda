"""Calls whose routine care is under a hospital's own codes, with names from the public sample charts."""

import random
import re
from functools import cache
from itertools import count

from benchmarks.calls import SETTINGS
from mappers.fhir import CodeableConcept
from mappers.terminology.codes import NAMED_TYPES, UNCODED
from mappers.terminology.names import DRUG
from tests.outside import REFERENCE

SAMPLES = REFERENCE / "samples"
_ROUTINE = re.compile(rb'"system":"[^"]+","code":"99(\d{4})0","display":"Routine care[^]]+\],"text":"[^"]+"')
_unused = count(1000)


@cache
def _names():
    """Those that stand for nothing that a pathway reads, so the cards stay the same."""
    texts = (path.read_text("utf-8") for path in SAMPLES.glob("*/*.json"))
    found = sorted({name for text in texts for name in re.findall(r'"display": ?"([\w ,()/-]{8,80})"', text)})
    match, kinds = SETTINGS.vocabulary.terminology.match, (*NAMED_TYPES, DRUG)
    plain = [name for name in found if all(match(CodeableConcept(text=name), kind=k) <= {UNCODED} for k in kinds)]
    return random.Random(0).sample(plain, len(plain))


def in_local_codes(body, *, are_new):
    """A new code also has a number after its name, so that nothing remembered of either can help."""

    def local(routine):
        number = next(_unused) if are_new else int(routine[1])
        name = _names()[number % len(_names())] + (f" {number}" if are_new else "")
        return f'"system":"urn:example:lab","code":"{number}","display":"{name}"}}],"text":"{name}"'.encode()

    return _ROUTINE.sub(local, body)
