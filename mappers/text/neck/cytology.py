"""Reads the cytology of needle aspirates from the thyroid and the neck's lymph nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mappers.text.context import affirmed, status
from mappers.text.findings import Finding, Reading, agreed, highest
from mappers.text.neck.nodes import COMPARTMENTS, compartments
from mappers.text.passages import Document, Passage
from mappers.text.quantities import sizes
from mappers.text.studies import (
    Mention,
    by_specimen,
    lines,
    lobe,
    numbered_in,
    pole,
    side,
    specimen_label,
    study,
    superseded,
    without_key,
)

_NUMERAL = r"([1-6]|iv|vi?|i{1,3})(?![\w%]|\.\d|-\d|/[iv\d])"
_FILLER = r"(?:[\s:=#(,-]|{bethesda_filler}|20\d\d\)?){0,16}"
_BY_NUMBER = r"{bethesda}" + _FILLER + _NUMERAL
_NUMBERED = r"(?:{bethesda}|\bcategory|\bclass)" + _FILLER + _NUMERAL
_NAMES = ("nondiagnostic", "benign", "atypia", "neoplasm", "suspicious", "malignant")
_NAME = "|".join(f"(?P<n{number}>{{bethesda_{name}}})" for number, name in enumerate(_NAMES, 1))
# A name counts where it opens a statement, and not in the course of a description.
_NAMED = rf"(?:^|[:;,(\]☒☑] ?|- ?|\b[iv]+ |{{diagnosing}} (?:an? )?)(?:highly |strongly )?(?:{_NAME})"
_UNHEADED = ("body", "findings", "specimens", "synoptic")
_DATED = r"^(?:- )?(?:(?:\d\d?/){1,2}\d{2,4}|(?:{month} )?(?:19|20)\d\d)\b"
_NO_NEW_DIAGNOSIS = r"{molecular_test}|(?<!not ){concurring}"
_STATING = ("diagnosis", "body")
_THY = r"\bthy[ -]?([1-5][acf]?)\b"
_NODE = r"{neck_node}|{lateral_compartment}|{central_compartment}|\blevel (?:[iv]+|[1-7])[ab]?\b"
_NECK_NODE = r"\b(?:neck|cervical lymph|(?:left|right) level (?:iv|vi?|i{2,3}|[2-6])[ab]?)\b"
_CLASSIFIED = (
    r"(?:{molecular_classifier}|result|^|(?:{left}|{right}|isthmus|\b(?:specimen|nodule) [a-h1-9]\b)[a-z ,)]{0,30}:)"
    r"(?:[\s:=-]|{molecular_classifier}|v\d|gc|test|result|is|was){0,12}"
    r"(?:(?P<suspicious>suspicious(?! for)|positive)|(?P<benign>benign|negative(?! for)))\b"
)
_NODULE_NUMBER = r"(?:#|\bnodule (?:no |number )?)(\d)(?![\d.]| ?(?:[cm]m|x)\b)"
_Item = dict[str, Finding | None]


@dataclass
class _Specimen:
    site: Passage | None = None
    label: str | None = None
    lines: list[Passage] = field(default_factory=list)

    @property
    def is_node(self) -> bool:
        return bool(self.site and self.site.search(_NODE) and not self.site.search(r"thyroid.*;|thyroid.* and "))

    @property
    def is_elsewhere(self) -> bool:
        """Whether it is from another organ, such as the parotid."""
        return any(
            line.search(r"^(?:(?!thyro)[^:]){0,25}{other_cytology}[^:]*(?:fna|aspir)") for line in self.lines[:2]
        )


def read(document: Document) -> Reading | None:
    if document.lexicon[r"^(?!.*cyto).*{molecular_classifier}"].search(document.title):
        tests = _molecular(list(by_specimen(lines(document))), [])
        return Reading({"molecular": highest(test["molecular"] for test in tests)}, tests)
    if not _is_thyroid_cytology(document):
        return None
    today = _results(document)
    mentions = [mention for line in today for mention in _numbered(line) or _named(line)]
    # A molecular test's notes name the categories that it is meant for.
    mentions = [mention for mention in mentions if not mention.line.search(r"{molecular_test}.*{bethesda}")] or mentions
    kept: dict[int, list[Mention]] = {}
    for mention in without_key(mentions, 4):
        if not superseded(mention.line, mention.start, mention.end):
            kept.setdefault(mention.line.start, []).append(mention)
    specimens = [specimen for specimen in _specimens(today) if not specimen.is_elsewhere]
    of_thyroid = [(specimen, _category(specimen, kept)) for specimen in specimens if not specimen.is_node]
    items = [each for s, item in of_thyroid if item["bethesda"] or item["thy"] for each in _by_nodule(s.site, item)]
    nodes = [(compartments(s.site), _holds_cancer(s)) for s in specimens if s.site and s.is_node and s.lines]
    findings = {name: highest(item[name] for item in items) for name in ("bethesda", "thy")}
    unread = [line for s, item in of_thyroid if not (item["bethesda"] or item["thy"]) for line in s.lines]
    unsettled = [mention.value for line in unread if line.section in _STATING for mention in kept.get(line.start, ())]
    top = findings["bethesda"]
    if top and top.value != 6 and (any(map(_is_worrying, unread)) or max(unsettled, default=0) > int(top.value)):
        findings["bethesda"] = None  # the specimen that could not be read may be the worst
    for name in COMPARTMENTS:
        results = [result for places, result in nodes if places == {name}]
        proven = highest(results)
        findings[f"{name}_nodes_proven"] = proven if proven and (proven.value or all(results)) else None
    findings["histology"] = _histology(today)
    tests = _molecular(list(_about_classifier(today)), specimens)
    findings["molecular"] = highest(test["molecular"] for test in tests)
    # The note of the needle biopsy itself has the same title, but tells of no cells.
    seen = "cyto" in study(document).line or any(line.search(r"follic(?:le|ular) cells") for line in today)
    return Reading(findings, items + tests) if specimens and (any(findings.values()) or kept or seen) else None


def _is_thyroid_cytology(document: Document) -> bool:
    text = document.text + document.title
    aspirated = "fna" in text or "aspirat" in text
    by_bethesda = aspirated and "bethesda" in text  # the cervix has a Bethesda system too, but is not aspirated
    by_bethesda = by_bethesda or ("bethesda" in text and bool(document.lexicon[_BY_NUMBER].search(text)))
    of_a_node = aspirated and document.title and "node" in text and document.lexicon[_NECK_NODE].search(text)
    if not (by_bethesda or of_a_node) and not ("thy" in text and (aspirated or "cyto" in text or "bethesda" in text)):
        return False
    name, _ = study(document)
    if name not in ("cytology", "pathology", ""):
        return False
    told = ("body", "specimens", "diagnosis", "findings", "addendum")
    resected = any(document.sentences(r"(?:, |\(|total |{left} |{right} ){thyroid_resection}", *told))
    sampled = (not line.search(r"{advising}") for line in document.sentences(r"{cytology_title}|{bethesda}", *told))
    if name != "cytology" and (resected or not any(sampled)):
        return False
    if any(document.sentences(r"\bthyroid\b(?! transcription)|" + _THY)):
        return True
    return not any(document.sentences(r"{other_cytology}")) and (
        by_bethesda or bool(of_a_node or document.lexicon[r"\bthyro"].search(text))
    )


def _results(document: Document) -> list[Passage]:
    """Today's lines, less those of a quick look on site and the dated ones that list earlier results at the foot."""
    today = [line for line in by_specimen(lines(document)) if not line.search(r"{not_cytology_result}")]
    foot = next((line.start for line in today if line.section == "diagnosis"), len(document.text))
    return [line for line in today if line.start <= foot or line.section == "addendum" or not line.search(_DATED)]


def _histology(today: list[Passage]) -> Finding | None:
    """The cancer that the diagnosis names or suspects, if it names only one."""
    return agreed(
        line.finding(name)
        for line in today
        if line.section not in ("comment", "recommendation")
        for name in ("papillary", "medullary", "anaplastic")
        for found in line.matches(f"{{{name}}}")
        if status(line, *found.span()) == "present"
        or line.part(0, found.start()).search(r"suspicious (?:for|of) (?:an? )?$")
    )


def _about_classifier(today: list[Passage]) -> Iterator[Passage]:
    """Each line that names a classifier, and what follows it closely or in its addendum, up to the next cytology."""
    left = 0
    for line in today:
        is_added = line.section == "addendum"
        if line.search(r"{molecular_classifier}"):
            left = 3
        elif not is_added and (line.search(_BY_NUMBER) or (specimen_label(line) and line.search(r"fna|aspir"))):
            left = 0
        if left:
            yield line
            left -= not (is_added and (specimen_label(line) or lobe(line) or line.search(_CLASSIFIED)))


def _molecular(said: list[Passage], specimens: list[_Specimen]) -> list[_Item]:
    """A classifier's result for each nodule. Where its parts disagree, the suspicious one stands."""
    by_label = {specimen.label: specimen.site for specimen in specimens}
    tests: dict[object, _Item] = {}
    label, place = None, _place(None)
    for clause in (clause for line in said for clause in line.split(r";")):
        named = clause.search(r"\b(?:specimen|part|nodule|sample) ([a-h])\b(?! [a-z]+ly)")
        if (new := specimen_label(clause) or (named and named[1])) or lobe(clause):
            label = new or (None if place["side"] else label)
            place = _place(clause if lobe(clause) or not label else by_label.get(label))
        for found in clause.matches(_CLASSIFIED):
            test = tests.setdefault(label or tuple(each and each.value for each in place.values()), place.copy())
            test["molecular"] = highest([test.get("molecular"), clause.finding(found.lastgroup or "")])
            if clause.search(r"\bboth (?:nodules|specimens|samples)"):
                tests["other"] = test
    return list(tests.values())


def _numbered(line: Passage) -> list[Mention]:
    """The categories given by number. A table's row has one for each nodule: "Bethesda category II IV"."""
    mentions = numbered_in(line, _NUMBERED)
    return mentions and mentions + numbered_in(line, r"(?<=[iv] )(iv|vi?|i{1,3})(?=(?: [iv]+)*$)")


def _named(line: Passage) -> list[Mention]:
    named = [
        Mention(line, *found.span(found.lastgroup or 0), int((found.lastgroup or "")[1:]))
        for found in line.matches(_NAMED)
    ]
    return [mention for mention in named if status(line, mention.start, mention.end) == "present"]


def _specimens(today: list[Passage]) -> list[_Specimen]:
    """The lines sorted by specimen. A label, or a line that names a site, opens a specimen or returns to one."""
    current = _Specimen()
    specimens = [current]
    known: dict[object, _Specimen] = {}
    for line in today:
        label, site = specimen_label(line), _site(line)
        if label:
            current = known.setdefault(label, _Specimen(label=label))
        elif site and current.site:
            place = (bool(site.search(_NODE)), (found := lobe(site)) and found.value)
            here = (current.is_node, (found := lobe(current.site)) and found.value)
            moved = place[0] != here[0] or (place[1] and here[1] and place[1] != here[1])
            moved = moved or len(compartments(site) ^ compartments(current.site)) == len(COMPARTMENTS)
            again = (
                ":" in line.text
                and line.section != "addendum"
                and not current.label
                and any(_named(each) or each.search(_NUMBERED) for each in current.lines[-3:])
            )
            if moved or again:
                current = _Specimen()
        if not current.lines and current is not specimens[-1]:
            specimens.append(current)
        if site and not (current.site and (side(current.site) or compartments(current.site))):
            current.site = site
        current.lines.append(line)
    labelled = [specimen for specimen in specimens if specimen.label]
    return labelled if labelled and not any(_named(line) for line in specimens[0].lines) else specimens


def _site(line: Passage) -> Passage | None:
    """The words that say where a specimen is from."""
    if line.section in ("comment", "microscopic", "recommendation"):
        return None
    head = line.part(0, named.start() if (named := line.search(_NAMED + r"|metasta|{negation}")) else None)
    return head if head.search(_NODE + r"|{left}|{right}|isthmus|\bthyroid\b(?! (?:carcinoma|cyto))") else None


def _category(specimen: _Specimen, kept: dict[int, list[Mention]]) -> _Item:
    thy = highest(
        line.finding(found[1])
        for line in specimen.lines
        if len(stated := list(line.matches(_THY))) < 3  # more are a key
        for found in stated
        if not superseded(line, *found.span())
    )
    return {"bethesda": _bethesda(specimen, kept, names_count=not thy), "thy": thy, **_place(specimen.site)}


def _place(site: Passage | None) -> _Item:
    if not site:
        return {"side": None}
    numbers = [site.finding(int(found[1])) for found in site.matches(_NODULE_NUMBER)]
    size = agreed(site.finding(size.cm) for size in sizes(site))
    return {"side": lobe(site), "pole": pole(site), "nodule_number": agreed(numbers), "size_cm": size}


def _by_nodule(site: Passage | None, item: _Item) -> list[_Item]:
    """One result may be given for the samples of two nodules."""
    if not site or not site.search(r"fna|aspir") or site.section not in _STATING:
        return [item]
    if not item["side"] and site.search(r"bilateral|{left}.* and .*{right}|{right}.* and .*{left}"):
        return [item | {"side": site.finding(each)} for each in ("right", "left")]
    return [item] * (2 if site.search(r"nodules #?\d (?:and|&) #?\d| and [a-z ]{1,25}nodules") else 1)


def _bethesda(specimen: _Specimen, kept: dict[int, list[Mention]], names_count: bool) -> Finding | None:
    """From the most telling section that has a category, by its number if it gives one and otherwise by its name."""
    aside = any(line.section == "addendum" and line.search(_NO_NEW_DIAGNOSIS) for line in specimen.lines)
    for sections, by_name in (
        (("addendum",), not aside),  # a molecular test's "benign" is no cytology
        (("diagnosis", *_UNHEADED), False),
        (("diagnosis",), True),
        (("comment", "microscopic"), False),
        (_UNHEADED, True),
    ):
        stating = [line for line in specimen.lines if line.section in sections and line.start in kept]
        if numbered := [line for line in stating if line.search(_NUMBERED)]:
            stated = [mention.finding for line in numbered for mention in kept[line.start]]
            one_nodule = specimen.label or (specimen.site and side(specimen.site))
            found = agreed(stated) if one_nodule else highest(stated)
            names = {name.value for line in numbered for name in _named(line)}
            # "Benign (Bethesda VI)" is a slip, and either half may be the wrong one.
            return None if found and names and all(abs(name - int(found.value)) > 1 for name in names) else found
        if stating and by_name and names_count:
            return _by_name([mention for line in stating for mention in kept[line.start]])
    return None


def _is_worrying(line: Passage) -> bool:
    meant = {status(line, *found.span()) for found in line.matches(r"atypi|neoplas|suspicious|carcinoma")}
    return line.section in _STATING and "%" not in line.text and bool(meant & {"present", "uncertain"})


def _by_name(mentions: list[Mention]) -> Finding | None:
    """A sample that is nondiagnostic may also be called free of cancer, and a suspicious one may name the cancer."""
    first = {mention.value: mention for mention in reversed(mentions)}
    if first.keys() == {1, 2}:
        return first[1].finding if mentions[0].value == 1 else None
    return mentions[0].finding if mentions[0].value >= 3 else highest(mention.finding for mention in mentions)


def _holds_cancer(specimen: _Specimen) -> Finding | None:
    said = [line for line in specimen.lines if line.section not in ("comment", "recommendation", "specimens")]
    if any(line.section == "diagnosis" for line in said):  # what stands above it may be history
        said = [line for line in said if line.section != "body"]
    said = [line for line in said if not line.search(r"%|\brisks?\b")]  # a printed key
    for line in said:
        if affirmed(line, r"{node_cancer}"):
            return line.finding(True)
    if any(line.search(r"{bethesda_nondiagnostic}|atypi|suspicious") for line in said):
        return None
    return next(
        (
            line.finding(False)
            for line in said
            if affirmed(line, r"{node_cancer}") is False or line.search(r"benign|reactive")
        ),
        None,
    )
