"""Reads an ultrasound of the thyroid or of the neck after thyroidectomy."""

from collections.abc import Iterator

from msgspec.structs import replace

from mappers.text.context import status
from mappers.text.findings import Finding, Reading, agreed, highest
from mappers.text.neck.features import TIRADS, Nodule, advice
from mappers.text.neck.nodes import ABOUT_NODES, suspicious_nodes
from mappers.text.neck.nodules import SCALES, find_nodules, suspicion
from mappers.text.passages import Document, Passage
from mappers.text.studies import PREAMBLE, lines, side, study

_PRIVATE = ("label", "worrying")  # these only help to tell nodules apart and to rank them
_PART = (
    r"{gland}|{nodule}|{this_nodule}|{neck_node}|{central_compartment}|{lateral_compartment}|{left}|{right}|{pole}|"
    r"{tirads}|\b(?:thyroid|bed|neck|level|size|location|[lr])\b"
)
# Today's findings often name the earlier study that they are compared with.
_COMPARED = (
    r"\b(?:than|from|since|compared \w+) (?:[io]n )?(?:the )?(?:prior|previous|last)|"
    r"[,(] ?(?:previously|prior|was)\b[a-z :]{0,15}\d|\bnew\b|(?:in|de)creas|\bgrown\b"
)
_DESCRIBED = r"echo|measures|\d x \d|today|\bnow\b|unchanged|stable|again|(?:lobe|gland|there) (?:is|are)|" + _COMPARED
_SEEN = (
    _DESCRIBED + r"|{gland}|{composition}|{neck_node}|{tirads}|\b(?:tr|u) ?[1-5]|\bbed\b|^(?:no|normal|size|nodule)\b"
)
# Another time or study, or a label that names nothing in the neck
_TOLD = rf"{{history}}|{{told}}|\?|^(?:(?!{_PART}|{{ultrasound_title}})[a-z /'()-]){{2,40}}: "
_ADVICE = {"biopsy_recommended": "needle_biopsy", "follow_up_recommended": "rescan"}


def read(document: Document) -> Reading | None:
    if not _is_thyroid_ultrasound(document):
        return None
    of_gland, of_nodes = _sorted_lines(document)
    nodules, of_gland = find_nodules(of_gland)
    nodes = suspicious_nodes(of_nodes)
    # What grows in the bed of a removed gland is no thyroid nodule.
    in_gland = [
        nodule for nodule in nodules if "size_cm" not in nodule or " bed" not in nodule["size_cm"].quote.lower()
    ]
    any_nodule = _any_nodule(of_gland, in_gland)
    worst = _worst(document, in_gland) if not any_nodule or any_nodule.value else {}
    return Reading(
        {
            **{scale: highest(nodule.get(scale) for nodule in nodules) for scale in SCALES},
            "nodule": any_nodule,
            "laterality": _only_lobe(of_gland),
            "tumor_size_cm": worst.get("size_cm"),
            "microcalcification": worst.get("microcalcification"),
            **{f"{name}_nodes_suspicious": finding for name, finding in nodes.items()},
            **{name: highest(advice(line, term) for line in of_gland + of_nodes) for name, term in _ADVICE.items()},
            "extension_suspected": highest(map(_extension, of_gland)),
            "recurrence_suspected": _recurrence(document, of_gland + of_nodes, nodules, nodes),
        },
        [{name: finding for name, finding in nodule.items() if name not in _PRIVATE} for nodule in nodules],
    )


def _is_thyroid_ultrasound(document: Document) -> bool:
    if not document.has("thyr", "rads", "isthm", "neck", "nodule"):
        return False
    name, line = study(document)
    lexicon = document.lexicon
    if name == "ultrasound" and lexicon[r"\bthyroid"].search(f"{line} {document.title}"):
        return True
    if name == "cytology" and "echogenicity:" in document.text:
        name = ""  # the line that seemed a title told of an earlier biopsy
    if name not in ("ultrasound", "") or lexicon[r"{not_thyroid}"].search(line):
        return False
    if name and "neck" in document.title and "node" in document.text:
        return True  # after a thyroidectomy, a scan of the nodes may not mention the gland
    if name and "neck" in line:
        return bool(
            lexicon[r"\bthyroid|{tirads}|(?:{left}|{right}) lobe|\btr[1-5]\b|mapping|\bcentral"].search(document.text)
        )
    today = "\n".join(line.text for line in lines(document))
    features = r"echoic|echo ?texture" + ("|nodul|lobe" if name else "")
    described = bool(lexicon[r"\bthyroid|isthmus"].search(today) and lexicon[features].search(today))
    scored = bool(lexicon[r"{tirads}\W[a-z ]{0,12}[1-5]|\btr[1-5]\b"].search(today))
    return (described or scored) and "breast" not in document.text


def _worst(document: Document, nodules: list[Nodule]) -> Nodule:
    """The most suspicious nodule, unless one of its equals has no size or there is no gland for it to be in."""
    worst = max(nodules, key=suspicion, default={})
    if "tirads" in worst:
        equals = [each for each in nodules if "side" in each and suspicion(each)[0] == suspicion(worst)[0]]
        return worst if all("size_cm" in each or each is worst for each in equals) else {}
    removed = document.lexicon[r"{after_thyroidectomy}"].search(document.text)
    return {} if removed and not any(line.search(r"lobe|isthm|remnant") for line in lines(document)) else worst


def _any_nodule(of_gland: list[Passage], nodules: list[Nodule]) -> Finding | None:
    """True if one is measured or scored, and false only where the gland is plainly said to have none."""
    if described := [each for nodule in nodules for name in ("size_cm", *SCALES) if (each := nodule.get(name))]:
        return replace(described[0], value=True)
    none = (
        r"\b(?:no|without) (?:(?:discrete|focal|thyroid|solid or cystic|cystic or solid) ){0,3}nodules?\b"
        r"|\bnormal thyroid(?: ultra|$)"
    )
    others = [line for line in of_gland if line.search(r"nodul") and not line.search(none)]
    said = (line for line in of_gland if line.search(none) and not side(line))
    return None if others else next((line.finding(False) for line in said), None)


def _only_lobe(of_gland: list[Passage]) -> Finding | None:
    """The side that the scan describes, if it says nothing of the other."""
    if any(line.search(r"{whole_gland}|{left}.*{right}|{right}.*{left}") for line in of_gland):
        return None
    return agreed(map(side, of_gland))


def _extension(line: Passage) -> Finding | None:
    """Whether a nodule is said to reach, or perhaps to reach, beyond the gland."""
    meant = {status(line, *found.span()) for found in line.matches(r"{beyond_gland}")} - {"history"}
    return line.finding(meant != {"absent"}) if meant else None


def _examination(today: list[Passage]) -> Iterator[Passage]:
    """The lines less any history, however it is headed, that stands above the first of what the scan shows."""
    headed = next((line.start for line in today if line.section == "findings" and line.search(_SEEN)), 0)
    # With no such heading, the last line about the gland cannot be history: nothing would be left of the scan.
    of_gland = (line for line in reversed(today) if line.search(r"{nodule}|{gland}|\bbed\b"))
    last = None if headed else next(of_gland, None)
    told = False
    for place, line in enumerate(today):
        if line.section in PREAMBLE and line is not last:
            signs = (line.start < headed, bool(line.search(_TOLD)))
            tells = all(signs) if line.search(_DESCRIBED) else any(signs)
            if tells or not line.search(_SEEN):
                told = told or tells  # what follows the history, and shows nothing, goes with it
                if not told:
                    yield line
                continue
        yield from today[place:]
        return


def _sorted_lines(document: Document) -> tuple[list[Passage], list[Passage]]:
    """The lines about the gland, and those about lymph nodes. Other organs' lines are dropped."""
    of_gland: list[Passage] = []
    of_nodes: list[Passage] = []
    topic, section = of_gland, ""
    today = list(lines(document))
    for line in _examination(today) if today and today[0].section in PREAMBLE else today:
        if line.section != section:
            topic, section = of_gland, line.section
        nodal, glandular = (
            line.search(ABOUT_NODES),
            line.search(r"{nodule}|{gland}|{tirads}|\b(?:tr|u) ?[1-5]\b|thyroid bed"),
        )
        if nodal and glandular and glandular.start() < nodal.start():
            joints = [found.start() for found in line.part(0, nodal.start()).matches(r";|,| with | and | without ")]
            cut = next((joint for joint in reversed(joints) if joint > glandular.start()), 0)
            cut = cut if not line.part(0, cut).search(r"{negation}") else 0
            of_gland.append(line.part(0, cut))
            line = line.part(cut)
        if nodal:
            topic = of_nodes
        elif line.search(r"^(?:(?!{nodule}).)*{not_thyroid}|{outside_thyroid}") and not line.search(
            r"\bthyroid nodule|" + TIRADS
        ):
            topic = []
        elif glandular:
            topic = of_gland
        topic.append(line)
    return of_gland, of_nodes


def _recurrence(
    document: Document, today: list[Passage], nodules: list[Nodule], nodes: dict[str, Finding | None]
) -> Finding | None:
    """After thyroidectomy, whether the bed or the neck is suspicious."""
    if not document.lexicon[r"{after_thyroidectomy}"].search(document.text):
        return None
    found = [finding for finding in nodes.values() if finding and finding.value]
    for line in today:
        if (line.search(r"{advising}") and not line.search(r"{nodule}")) or line.search(
            r"{ultrasound_title}.*(?:for|surveillance)"
        ):
            continue
        for mention in line.matches(r"{recurrence}|suspicious(?=.*\bbed\b)|(?<=\bbed\b).*?\bsuspicious$"):
            meant = status(line, mention.end() - 1, mention.end())
            # In "new from prior, concerning for recurrence", only the comparison is history.
            if meant != "history" or line.part(0, mention.start()).search(r"(?:,|\band|\bis) {hedge} (?:[a-z]+ )?$"):
                found.append(line.finding(meant != "absent"))
    if not found and not nodules and all(nodes.values()):
        return nodes["central"]
    return highest(found)
