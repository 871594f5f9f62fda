"""The places in which a scan suggests disease, or denies it."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the reader is loaded only for a chart with a report
    from mappers.text.passages import Passage

_ORGANS = {
    "liver": r"\bliver|hepatic",
    "lung": r"lung|pulmonary|pleura|(upper|middle|lower) lobe|lingula",
    "abdomen": r"adrenal|periton|oment",
    "brain": r"brain|cerebr|intracranial|\b(ct|mri?) head|\bhead (ct|mr)",
    "bone": r"bone|bony|osseous|skelet|marrow|\b(osteo)?lytic|sclerotic|vertebra|spine|spinal",
}
ORGANS = frozenset(_ORGANS)
LOCAL, NODES = "local", "nodes"  # where the cancer began; lymph nodes anywhere
OTHER, UNNAMED = "other", "unnamed"
_REGIONS = {
    "chest": r"chest(?! wall)|thora(x|cic(?! spine))|above the diaphragm",
    "belly": r"abdom|below the diaphragm",
    "pelvis": r"pelvi",
    "neck": r"\bneck",
}
_IN_REGION = {"chest": ("lung",), "belly": ("liver", "abdomen")}
_LOCAL = r"\bloc(?:al|o)|\bbed\b|anastomo|(?:surgical|operative|resection) site"
_NODES = r"\bnodal|\bnodes?\b|adenopath|axilla"
_RETURN, _SPREAD = r"recurr|relaps", r"metasta|\bmets\b"
_LOCAL_RETURN = (
    r"\b(?:loc(?:al|o)[a-z-]*|anastomotic)(?: (?:or|and) regional)?(?: tumou?r| disease)? (?:recurr|relaps)\w+"
)
_ONE_PLACE = (
    r"(?!pelvi|neck|brain|intracranial){other_place}|elsewhere|otherwise|chest wall|\bnodes?\b|adenopath"
    r"|\b(?:in|within|at|involving) the (?!body|imaged|visuali|chest|thorax|abdomen|pelvis|neck|brain)"
)
_NORMAL = (
    r"(?:(?:is|are|appears?|:) (?:now )?(?:normal|clear|unremarkable)|(?:has|have) resolved)\W*$"
    r"|^(?:[a-z]+: )?no (?!new|further|other|additional)(?:(?:focal|suspicious|residual) )*(?:[a-z]+ )?{lesion_words}"
    r"(?: (?:is|are) \w+)?\W*$"
)


def organs_named(words: str) -> set[str]:
    return _named(_ORGANS, words.lower())


def _named(places: dict[str, str], words: str) -> set[str]:
    return {place for place, name in places.items() if re.search(name, words)}


def suspected_places(clause: "Passage", subject: "Passage") -> set[str]:
    """Where a clause puts the disease that it suggests. If it names no place, its subject's line may."""
    local = {LOCAL} if clause.search(_LOCAL) and clause.search(_RETURN) else set()
    nodes = {NODES} if clause.search(_NODES) else set()
    other = {OTHER} if clause.search(r"{other_place}") else set()
    return (organs_named(clause.text) | local | nodes) or other or organs_named(subject.text) or _only_organ(clause)


def _only_organ(clause: "Passage") -> set[str]:
    """A scan of the brain need not say that it means the brain."""
    scanned = _named(_ORGANS | _REGIONS, clause.document.title)
    return scanned if len(scanned) == 1 and scanned <= ORGANS else {UNNAMED}


def clear_places(denials: Iterable["Passage"], lines: Sequence["Passage"]) -> set[str]:
    """Those that a denial of disease covers, and the organs that are only ever called normal."""
    clear = {place for denial in denials for place in denied_places(denial, denial.document.title)}
    for organ, name in _ORGANS.items():
        own = [line for line in lines if line.search(name)]
        if own and all(line.search(_NORMAL) for line in own):
            clear.add(organ)
    return clear


def denied_places(denial: "Passage", title: str = "") -> set[str]:
    """A denial that names a place says nothing of the others. One of all that a title names also covers its bones."""
    lexicon = denial.document.lexicon
    rest = lexicon[_LOCAL_RETURN].sub("", denial.text)
    named, scanned = (_named(_ORGANS | _REGIONS, words) for words in (rest, title))
    places = (named & ORGANS).union(*(_IN_REGION.get(region, ()) for region in named))
    is_narrow = lexicon[_ONE_PLACE].search(rest) or (rest != denial.text and not lexicon[_SPREAD].search(rest))
    is_whole = not is_narrow and (not named or (scanned and scanned <= named))
    if is_whole:
        places |= {"bone", NODES, OTHER, UNNAMED}
    elif denial.search(_NODES):
        places.add(NODES)
    if not named and (is_whole or re.search(r"distant(?!.*elsewhere)", rest)):
        places |= {*ORGANS, UNNAMED}
    return places | {LOCAL} if denial.search(_RETURN) and (is_whole or denial.search(_LOCAL)) else places
