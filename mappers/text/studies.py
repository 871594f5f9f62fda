"""What the readers of imaging, endoscopy and cytology share: which study a report is of, and its lines about today."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, pairwise, tee
from typing import NamedTuple

from mappers.text.findings import Finding
from mappers.text.passages import NOT_FINDINGS, Document, Passage
from mappers.text.quantities import count

_STUDIES = ("note", "other_study", "cytology", "pathology", "colonoscopy", "mammography", "ultrasound", "mri")
_STUDY = "(?<![a-z])(?:" + "|".join(f"(?P<{name}>{{{name}_title}})" for name in _STUDIES) + ")"
_NAMES_STUDY = _STUDY + "(?! dysplasia| mammogra)"
_CONCLUDING = ("findings", "diagnosis", "recommendation", "comment")
PREAMBLE = ("body", "technique", "specimens")
_OPENING = 25  # lines in which a report names its study
_SIDE = (
    r"(?<![a-z])(?:(?P<left>{left}|\bl(?= (?:lobe|thyroid|mid|upper|lower|breast)))|"
    r"(?P<right>{right}|\br(?= (?:lobe|thyroid|mid|upper|lower|breast))))"
)
_POLE = r"(?P<upper>{upper_pole})|(?P<mid>{mid_pole})|(?P<lower>{lower_pole})"
# In "lower than before" and "its superior margin", such a word names no pole.
_POLE_OF_LOBE = (
    r"(?:{left}|{right}|\b(?:[lr]|lobe|thyroid|location))[ ,:;(-]+{pole}"
    r"|{pole}[ -](?:pole|third|portion|part|lobe|nodule|aspect of the (?:{left}|{right})|{left}|{right})"
)
_LABEL = r"(?:{specimen_word}(?:\(s\))?:? #?)?\(?([a-h]|\d{1,2})(?:$|[):]| -| (?={specimen_site}|{left}|{right}))"
_NEXT_LABEL = r"(?<!level)(?<!category)(?<!bethesda)(?<!class)(?<! x) \(?([b-h2-9])(?:$|[):] )"
_NO_TITLE = r"(?<![a-z])(?:{prose}|{letterhead}|{advising}|.{130})"
_HEAD = r"^[^:\d]{3,80}(?=:| - )|^(?:[a-z]+ ){0,2}(?:{colonoscopy_title}|{mammography_title})(?= w|,| \(| to )"
_BESIDE_LETTERHEAD = rf"(?:[a-z]+ )?{_STUDY}(?: procedure)? (?:report|note)$"
_EARLIER = r"{superseding}(?:and {classed}|(?!{current})[^;()]){0,70}\(?\Z"
_EARLIER_FIELD = (
    r"(?:^(?:- )?(?:prior|previous|outside|last) (?:(?!{nodule})[^:]){0,40}:|\bwhen it (?:was|measured)(?=[^,;)]*$))"
    r"(?!.*\b(?:now|today|current))"
)
_EARLIER_AFTER = (
    r"\)?,? {superseded_after}(?![a-z :]{0,30}(?:\d|tr|ti|bi))|"
    r"\)? (?:(?:in|on|at) (?:the )?(?:\d+/|(?:19|20)\d\d|{month}|{earlier_study})|"
    r"\w+ (?:months?|years?) (?:ago|earlier))"
)
_SUPPOSED = r"^if\b|\b(?:would|will|could|may) be {regraded}"
_NOT_MET = (
    r"{short_of}(?: (?:the|an?|criteria|threshold|diagnosis|for|of))* "
    r"(?:(?:malignan|suspicious|follicular|atypia)[a-z ]* \()?\Z"
)
_NOT_TODAYS = f"{_EARLIER_FIELD}|{_SUPPOSED}|{_NOT_MET}"
_PAST = r"{history}|{earlier_study}|\b(?:19|20)\d\d\b|\b(?:then|ago|at that time)\b"
_HISTORY_LABEL = (
    r"(?m)^(?!{note_title})(?:[a-z'&-]+[ /]){0,3}?{history_label}(?! for (?:an? )?{cut_short})"
    r"(?:[a-z /&()'-]{0,40}(?:[:?]| - )|(?: \([a-z ]+\))?$)"
)
_HEADING_AS_HISTORY = r"{history_heading}: (?:family|personal) history\n\Z"
_IN_PASSING = re.compile(r"\b(?:by|for|at|to|in|via)(?: [a-z]+){0,2} \Z")  # "for MDT discussion" is no note's title
_ADDRESSED = re.compile(r"\b(?:re|name|patient|dear|endoscopist|consultant|surgeon|by)\W+\Z")  # before "Mr Smith"
_COMPARISON_FIRST = re.compile(r"(?:(?:when |as )?compared|in comparison|since) [^,]{0,80},(?! (?:which|when|where))")
_FIELD = re.compile(r"[a-z][a-z /()-]{1,40}:")


class Study(NamedTuple):
    name: str  # one of `_STUDIES`, or empty if the report names none
    line: str  # the words that name it


class Mention(NamedTuple):
    """A category, such as "TR4", and where its line has it."""

    line: Passage
    start: int
    end: int
    value: int

    @property
    def finding(self) -> Finding:
        return self.line.finding(self.value)


def study(document: Document) -> Study:
    """The study that the report's title names, or else its title in the EHR, or else its opening sentences."""
    document.study = document.study or _study(document)
    return Study(*document.study)


def _study(document: Document) -> Study:
    opening = [line for line in islice(lines(document), _OPENING) if _is_above_findings(line)]
    lexicon = document.lexicon
    for text in chain(_titles(opening), [document.title]):
        if name := _name(document, text):
            if lexicon[r"{note_title}"].search(f"{text}\n{document.title}"):
                name = "note"
            elif name == "pathology" and "cytology" in map(partial(_name, document), islice(_titles(opening), 6)):
                name = "cytology"
            return Study(name, text)
    if lexicon[r"{note_heading} ?:"].search(document.text):
        return Study("note", "")
    prose = (line.text for line in opening if line.search(r"{prose}") and not line.search(r"{advising}|{comparing}"))
    for text in prose:
        if name := _name(document, text):
            # A report says how its study was done, or opens with what it shows. A note tells of the patient.
            concludes = text == opening[0].text and not any(line.search(r"{of_a_visit}") for line in opening)
            return Study(name if concludes or lexicon[r"{performing}"].search(text) else "note", text)
    return Study("", "")


def _titles(opening: list[Passage]) -> Iterator[str]:
    """The lines that may be a title, or the head of one that runs on into findings. None follows a measurement."""
    for line in opening:
        measured = line.search(r"\d ?[cm]m\b")
        if not (measured or line.search(_NO_TITLE)):
            yield line.text
        elif (head := line.search(_HEAD)) and not line.part(*head.span()).search(_NO_TITLE):
            yield head[0]
        elif line.search("{letterhead}") and (title := line.search(_BESIDE_LETTERHEAD)):
            yield title[0]
        if measured:
            return


def _name(document: Document, text: str) -> str:
    found = document.lexicon[_NAMES_STUDY].search(text)
    if found and found[0] == "mr" and _ADDRESSED.search(text, 0, found.start()):
        return ""
    if found and found.lastgroup == "note" and _IN_PASSING.search(text, 0, found.start()):
        return ""
    if found and text.startswith(("guid", "-guid"), found.end() + text.startswith(" ", found.end())):
        return "cytology" if document.lexicon[r"{cytology_title}"].search(text) else "other_study"
    return (found and found.lastgroup) or ""


def _is_above_findings(line: Passage) -> bool:
    return line.section in PREAMBLE or (line.section == "addendum" and line.start < 80)


def lines(document: Document) -> Iterator[Passage]:
    """Each sentence or field that is not history, comparison or boilerplate. They are found once, as far as needed."""
    document.lines, again = tee(document.lines or _lines(document))
    return again


def _lines(document: Document) -> Iterator[Passage]:
    """Finds the lines, and marks those of an addendum.

    An addendum at the foot of a report runs on through headings of its own. One at the top ends at the next heading,
    or where the original report is said to begin.
    """
    amending = at_foot = False
    original = document.text.find("original report")
    for section in _without_history(document):
        runs_on = (at_foot or section.start < original) and section.section in _CONCLUDING
        amending = section.section == "addendum" or (amending and runs_on)
        label = None
        for line in section.sentences():
            amending = amending or line.text.startswith(("addendum", "addended"))
            at_foot = at_foot or (not amending and line.section in _CONCLUDING)
            if label or amending:
                start = (label or line).start
                line = document.passage(start, line.end, "addendum" if amending else line.section)
            # A table may have been flattened to one cell a line.
            label = line if document.lexicon[r"{lone_label}:?"].fullmatch(line.text) else None
            if not label:
                yield line


def _without_history(document: Document) -> Iterator[Passage]:
    """The sections, less the history. Hospitals head it in many ways, so one telling word in a label is enough."""
    for section, following in pairwise([*document.sections, None]):
        if not section or section.section == "boilerplate":
            continue
        if section.section in NOT_FINDINGS:
            headed = following is not None and following.section in ("findings", "technique", "comparison")
            section = _after_history(section, headed)
        if section.section not in PREAMBLE:
            yield section
            continue
        for part in section.split(_HISTORY_LABEL):
            label = document.lexicon[_HISTORY_LABEL].match(part.text)
            yield _after_history(part.part(label.end()), headed=False) if label else part


def _after_history(section: Passage, headed: bool) -> Passage:
    """What follows the history under the same heading. Many reports give their findings no heading of their own."""
    document, end = section.document, section.start + len(section.text)
    # In "Indication: Family history", the second heading is the whole of the history.
    above, ends_in_history = max(0, section.start - 70), document.text.endswith(" history\n", 0, section.start)
    if ends_in_history and document.lexicon[_HEADING_AS_HISTORY].search(document.text, above, section.start):
        return document.passage(section.start, end, "body")
    for before, line in pairwise(section.sentences()):
        last = len(before.text) - 1
        breaks = document.folded.source.count("\n", before.finding(0, last).start, line.finding(0, 0, 1).start)
        is_field, examines = _FIELD.match(line.text), line.search(r"{examination_start}")
        if breaks:
            opens = bool(breaks > 1 or not headed or is_field or examines)
        else:  # a report that has lost its line breaks shows the turn by its words alone
            opens = bool(examines or (is_field and not headed)) and not line.search(_PAST)
        if opens and not line.text.startswith("-"):
            return document.passage(line.start, end, "body")
    return document.passage(end, end, "body")


def numbered_in(line: Passage, template: str) -> list[Mention]:
    """Each match of a pattern whose first group is a category's number."""
    return [Mention(line, *found.span(), count(found[1])) for found in line.matches(template)]


def without_key(mentions: Sequence[Mention], run: int) -> list[Mention]:
    """The mentions that are no part of a printed key: `run` or more categories in order, with no patient's finding."""
    steps = [[mention] for mention in mentions[:1]]
    for before, mention in pairwise(mentions):
        if mention.value == before.value and mention.line is before.line:
            steps[-1].append(mention)
        else:
            steps.append([mention])
    in_key: set[int] = set()
    for first in range(len(steps) - run + 1):
        window = [step[0] for step in steps[first : first + run]]
        if {after.value - before.value for before, after in pairwise(window)} in ({1}, {-1}):
            start, end = window[0].line.start, window[-1].line.start + window[-1].end
            between = window[0].line.document.passage(start, min(end, start + 300 * run), "body")
            if end - start < 300 * run and not between.search(r"{left}|{right}|\d x \d|nodule #?\d:"):
                in_key.update(range(first, first + run))
    return [mention for place, step in enumerate(steps) if place not in in_key for mention in step]


def superseded(line: Passage, start: int, end: int) -> bool:
    """Whether the value at this place is an earlier study's, a withdrawn one, or one that might come to be."""
    lexicon = line.document.lexicon
    if line.part(0, start).search(_NOT_TODAYS) or line.text.endswith(" not ", 0, start):
        return True
    opening = _COMPARISON_FIRST.match(line.text, 0, start)
    before = lexicon[_EARLIER].search(line.text, max(opening.end() if opening else 0, start - 90), start)
    described = before and lexicon[r"{earlier_finding}"].match(line.text, before.start())
    after = lexicon[_EARLIER_AFTER].match(line.text, end)
    return bool((before and not described) or after)


def side(line: Passage) -> Finding | None:
    """The side that the line names, if it names only one."""
    sides = {found.lastgroup or "" for found in line.matches(_SIDE)}
    return line.finding(sides.pop()) if len(sides) == 1 else None


def lobe(line: Passage) -> Finding | None:
    """The one part of the thyroid that the line names: a side, or the isthmus."""
    return line.finding("isthmus") if "isthm" in line.text and not line.search(_SIDE) else side(line)


def pole(line: Passage) -> Finding | None:
    """The one part of a lobe that the line names: upper, mid or lower."""
    poles = {found.lastgroup or "" for found in line.matches(_POLE)}
    return line.finding(poles.pop()) if len(poles) == 1 and line.search(_POLE_OF_LOBE) else None


def by_specimen(today: Iterable[Passage]) -> Iterator[Passage]:
    """The lines, cut where one runs on into the next specimen, as in "A: Thyroid B: Lymph node"."""
    expected = ""
    for line in today:
        while True:
            label = specimen_label(line)
            expected = chr(ord(label[-1]) + 1) if label else expected
            found = (
                next((each for each in line.matches(_NEXT_LABEL) if each[1] == expected), None) if expected else None
            )
            if not found:
                break
            yield line.part(0, found.start())
            line = line.part(found.start() + 1)
        expected = expected if label and len(line.text) < 16 else ""  # a label alone is followed by its site
        yield line


def specimen_label(line: Passage) -> str | None:
    """The "a" or "2" with which the line opens a specimen."""
    found = line.document.lexicon[_LABEL].match(line.text)
    return found[1] if found else None
