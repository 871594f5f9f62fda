"""Finds each nodule in a thyroid ultrasound, and joins what the findings and the impression say of it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from mappers.text.context import affirmed, asserted
from mappers.text.findings import Finding, Value, agreed, highest
from mappers.text.neck.features import (
    TIRADS,
    U_SCORE,
    Nodule,
    advice,
    level,
    microcalcification,
    nodule_sizes,
    was_benign,
)
from mappers.text.neck.tables import tabled_nodules
from mappers.text.passages import Passage
from mappers.text.quantities import Size
from mappers.text.studies import lobe, numbered_in, pole, without_key

MOST_NODULES = 40  # descriptions beyond these are not joined, which keeps the time linear
SCALES = ("tirads", "u_score")
_PLACE = ("side", "pole")
_ROUNDING_CM = 0.15  # ours: between the body of a report and its conclusion
_ROUGHLY = re.compile(r"(?:approx[a-z.]*|about|nearly|~) ?\d[ -]?cm", re.IGNORECASE)  # to the nearest centimetre
_CONCLUDING = ("diagnosis", "recommendation", "addendum", "comment")
_LABEL = r"(?:\b(?:nodule|lesion) ?(?:#|no |number )? ?|#) ?([rli]?\d{1,2}|[a-f])(?=$|[:)]|,? (?![cmx]m?\b|by\b|to\b))"
_GONE = (
    r"^(?=.*{nodule})(?:(?!calc|foci|component|halo|;|\bnow\b).)*"
    r"(?:{gone}|{earlier_study}(?:(?!calc|foci)[^,;]){0,90} (?:is|are) {negation_after})"
)
_THRESHOLD = (
    r"(?:\bif|\bwhen|>|<|{threshold}|(?:{needle_biopsy}|follow|follow-up) "
    r"(?:at|from))[ =/a-z]{0,25}\d[\d. -]{0,9}[cm]m|[cm]m or (?:more|greater|larger)"
)


def find_nodules(today: list[Passage]) -> tuple[list[Nodule], list[Passage]]:
    """The nodules, and the lines that are about this patient and no printed key."""
    nodules, today = tabled_nodules(today)
    mentions = [m for line in today for m in numbered_in(line, TIRADS) + numbered_in(line, U_SCORE)]
    mentions = [m for m in mentions if not m.line.part(0, m.start).search(r"\bbecomes?\b")]
    kept = without_key(mentions, 3)
    key = {mention.line.start for mention in mentions} - {mention.line.start for mention in kept}
    today = [line for line in today if line.start not in key and not (_is_rule(line) or _is_gone(line))]
    for section, described in sorted(_descriptions(today), key=lambda each: each[0] == "addendum"):
        _join(nodules, described, section)
    shared = _said_of_all(today)
    nodules = [shared | nodule for nodule in nodules]
    return [nodule for nodule in nodules if nodule.keys() & {"size_cm", "microcalcification", *SCALES}], today


def _said_of_all(today: list[Passage]) -> Nodule:
    """What a sentence such as "Both are TR4" or "None is calcified" says of every nodule."""
    of_all = [line for line in today if line.search(r"^(?:none|neither|no nodules?|both|all|each)\b(?! others?)")]
    said = {
        "tirads": agreed(level(line, TIRADS) for line in of_all if line.search(r"^(?:both|all|each)\b")),
        "microcalcification": agreed(map(microcalcification, of_all)),
    }
    return {name: finding for name, finding in said.items() if finding}


def suspicion(nodule: Nodule) -> tuple[float, ...]:
    """Ranks nodules by stated level and then size. Features count only where there is no level."""
    value = {name: float(finding.value) for name, finding in nodule.items() if name not in (*_PLACE, "label")}
    stated = max(value.get(scale, 0) for scale in SCALES)
    features = value.get("microcalcification", 0) + value.get("worrying", 0)
    # One with no level ranks with the benign ones: a closing "U2" is said of them all.
    return (stated or (3.5 if features else 2), 0 if stated else features, value.get("size_cm", 0))


def _is_gone(line: Passage) -> bool:
    return bool(line.search(r"{gone}|{negation_after}") and line.search(_GONE))  # the first is far quicker


def _is_rule(line: Passage) -> bool:
    particular = (
        r"{left}|{right}|isthm|\b(?:the|this|a|suspicious|[cm]m|solid) (?:[a-z0-9]+ )?nodule\b|nodule #?\d"
        r"|\d x \d|\bit\b"
    )
    general = line.search(_THRESHOLD) or line.search(r"{explaining}")
    return bool(line.search(r"{scoring_rule}(?! all that)") or (general and not line.search(particular)))


def _descriptions(today: list[Passage]) -> Iterator[tuple[str, Nodule]]:
    """Each run of clauses about one nodule, with its section."""
    current: Nodule = {}
    section, heading, unit, listed = "", None, 0, False
    for line in today:
        if header := line.search(r"(?:size|dimensions?) \(([cm])m\)"):
            unit = 10 if header[1] == "c" else 1
        measured = nodule_sizes(line, unit, bool(current) or listed)
        listed = bool(
            line.search(r"^(?:nodules:(?! no)(?: \w+)?|(?!no )(?:[a-z]+ ){0,3}nodule(?: [^ ]+)?:?|[a-f1-9])$")
        )
        if line.section != section or (not measured and _is_gland(line)):
            yield section, current
            current, heading = {}, None
            section = line.section
        if line.search(r"^(?:the )?(?:(?:{left}|{right}|[lr])(?: thyroid)?(?: lobe|:|$)|isthmus)"):
            heading = lobe(line)
        for clause, size in _clauses(line, measured):
            said = _said(clause, size, unit)
            if heading and current.get("side") is heading and clause.search(r"^(?:location|side|site):"):
                del current["side"]  # the nodule's own field outranks the lobe last named
            if size and "size_cm" in current and "tirads" not in current and clause.search(r"^{dimension}[a-z ]*[:\d]"):
                current["size_cm"] = max(current["size_cm"], said["size_cm"], key=lambda each: each.value)
            elif clause.search(r"^{pronoun}.*{regraded}"):
                current |= said
            elif _is_another(clause, current, said):
                yield section, current
                current = {}
            if "size_cm" in current and not clause.search(r"^(?:location|site):|^{pronoun}"):
                said.pop("pole", None)  # it may lead on to the next nodule
            if heading and "size_cm" in said and "side" not in current:
                said.setdefault("side", heading)
            if current or said.keys() - _PLACE or asserted(clause, r"{nodule}") or clause.search(r"^location"):
                for name, finding in said.items():
                    if name not in current or finding.value is True:
                        current[name] = finding
    yield section, current


def _is_gland(line: Passage) -> bool:
    """Whether the line turns from a nodule to a lobe or the gland."""
    return bool(line.search(r"^(?:the )?(?:(?:{left}|{right}|[lr]) )?(?:thyroid )?{gland}")) and not (
        asserted(line, r"{nodule}") or line.search(TIRADS)
    )


def _is_another(clause: Passage, current: Nodule, said: Nodule) -> bool:
    if clause.search(r"^{another}(?! (?:echogenic foc|feature|finding|comment))|^\d{1,2}(?:$|\))") or (
        "label" in said and current.get("label", said["label"]) is said["label"]
    ):
        return True
    if "size_cm" in said and "size_cm" in current and not clause.search(r"^{pronoun}|^[a-z]+ (?:size|dimensions?):"):
        return said["size_cm"].value != current["size_cm"].value or _differ(current, said, *_PLACE, "label")
    return _differ(current, said, "label", "side", *SCALES)


def _differ(one: Nodule, other: Nodule, *names: str) -> bool:
    return any(name in one and name in other and not _alike(one[name].value, other[name].value) for name in names)


def _alike(one: Value, other: Value) -> bool:
    """Sizes are alike to the millimetre. A nodule near the middle of a lobe may be put at either pole."""
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) < 0.051
    return one == other or "mid" in (one, other)


def _rounded(nodules: list[Nodule], size: Finding) -> Nodule | None:
    """The nodule whose size a conclusion gives more roughly, or a little differently."""
    gaps = [(abs(float(each["size_cm"].value) - float(size.value)), each) for each in nodules if "size_cm" in each]
    gap, nearest = min(gaps, key=lambda each: each[0], default=(1, None))
    return nearest if gap < (0.5 if _ROUGHLY.search(size.quote) else _ROUNDING_CM) else None


def _said(clause: Passage, size: Size | None, unit: int) -> Nodule:
    label = clause.search(_LABEL)
    tirads = level(clause, TIRADS)
    foci = microcalcification(clause) if size or affirmed(clause, r"{nodule}") is not False else None
    if unit and tirads and size and not foci and clause.search(r"\bnone\b"):  # a table's cell
        foci = clause.finding(False)
    said = {
        "label": label and clause.finding(label[1]),
        "side": lobe(clause),
        "pole": pole(clause),
        "size_cm": size and clause.finding(size.cm),
        "tirads": tirads,
        "u_score": level(clause, U_SCORE),
        "microcalcification": foci,
        "worrying": clause.finding(True) if asserted(clause, r"{worrying_nodule}") else None,
        "biopsy_recommended": advice(clause, "needle_biopsy"),
        "benign_before": clause.finding(True) if was_benign(clause) else None,
        "follow_up_recommended": advice(clause, "rescan"),
    }
    return {name: finding for name, finding in said.items() if finding}


def _clauses(line: Passage, measured: list[Size]) -> Iterator[tuple[Passage, Size | None]]:
    """The line cut between the nodules that it describes, each part with its size."""
    if len(measured) > 1 and line.search(r"{dimension}"):
        measured = [max(measured)]  # one nodule's dimensions, each with its own unit
    anchors = [(size.start, size.end) for size in measured]
    if len(anchors) < 2 and line.search(r"{left}.*{right}|{right}.*{left}"):
        anchors = [found.span() for found in line.matches(TIRADS)]
    cuts = [0]
    for (_, start), (end, _) in pairwise(anchors):
        marks = (line.text.rfind(mark, start, end) for mark in (";", " and a", " and the", " and ", ", ", " "))
        cuts.append(next((mark for mark in marks if mark >= 0), end))
    for start, end in pairwise([*cuts, len(line.text)]):
        yield line.part(start, end), next((size for size in measured if start <= size.start < end), None)


def _join(nodules: list[Nodule], described: Nodule, section: str) -> None:
    """Adds the description to the nodule that it is of, or as a new one."""
    if not described.keys() - {*_PLACE, "worrying"}:
        return
    same = _same(nodules[:MOST_NODULES], described, section)
    if same is None:
        if section in _CONCLUDING and "size_cm" in described and _is_stray(nodules[:MOST_NODULES], described):
            return
        if section != "recommendation" or not nodules or "side" in described:  # else it is a guideline's threshold
            nodules.append(described)
        return
    for name, finding in described.items():
        if name not in same or section == "addendum" or (name in SCALES and highest([same[name], finding]) is finding):
            same[name] = finding


def _is_stray(nodules: list[Nodule], described: Nodule) -> bool:
    """Whether a conclusion's size, which no nodule has, is a threshold or the like: it has no side or level with it."""
    return not described.keys() & {"side", "label", *SCALES} and any("size_cm" in nodule for nodule in nodules)


def _same(nodules: list[Nodule], described: Nodule, section: str) -> Nodule | None:
    fits = [nodule for nodule in nodules if not _differ(nodule, described, *_PLACE, "label")]
    concluding = section in _CONCLUDING
    for name in ("label", "size_cm"):
        equal = [
            nodule for nodule in fits if name in nodule and name in described and not _differ(nodule, described, name)
        ]
        if equal and (concluding or not _differ(equal[0], described, "size_cm", *SCALES)):
            return equal[0]
    if "size_cm" in described and section != "addendum":
        if concluding and (rounded := _rounded(fits, described["size_cm"])):
            return rounded
        fits = [nodule for nodule in fits if "size_cm" not in nodule and "side" in nodule]
    elif not concluding and described.keys() & {"label", "microcalcification"}:
        undescribed = len(nodules) == 1 and not nodules[0].keys() & {"microcalcification", *SCALES}
        return fits[0] if fits and undescribed and "label" not in described else None
    if len(fits) == 1 and (concluding or not _differ(fits[0], described, *SCALES)):
        return fits[0]
    graded = [n for n in fits if any(s in n and s in described for s in SCALES) and not _differ(n, described, *SCALES)]
    if graded:
        return max(graded, key=lambda nodule: nodule["size_cm"].value if "size_cm" in nodule else 0)
    if "size_cm" in described or not described.keys() & set(SCALES):
        return None
    return max((nodule for nodule in fits if not nodule.keys() & set(SCALES)), key=suspicion, default=None)
