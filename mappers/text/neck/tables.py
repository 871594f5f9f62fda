"""Reads a table of thyroid nodules that has a row, or a column, for each."""

from collections.abc import Iterable
from itertools import takewhile

from mappers.text.findings import Finding
from mappers.text.neck.features import TIRADS, Nodule, level, microcalcification
from mappers.text.passages import Passage
from mappers.text.quantities import sizes
from mappers.text.studies import lobe, pole

_COLUMN_FOR_EACH = r"^(?:[a-z]+ )?(?:nodule #?(?:\d|[a-f])\b ?){2,}$"
_YEAR = r"\b(?:\d\d?/(?:\d\d?/)?(?:20)?|20)(\d\d)\b"
_ROW_FOR_EACH = rf"^[^:\d]*\b(?:size|dimensions?)\b(?:[^:\d]|{_YEAR})*$"
_HEADS_TABLE = r"(?s)^(?!.*{prose})(?=.*(?:location|site|side)).*(?:{tirads}|foci|composition)"
_OPENS_ROW = r"^(?:#?\d )?(?:{left}|{right}|isthmus)"
_WRAPPED_CELLS = r"^(?:[a-z ,/-]{1,35}|[\d ]{1,5})$"
_PAST_TABLE = r"{neck_node}|{prose}|\bnodules?\b|^impression"
_VALUE = (
    r"(?<= )(?:(?:tr ?|\d\d?(?:\.\d)? x )*\d\d?(?:\.\d)?\b(?! ?(?:points|pts|\)))"
    r"|{left}|{right}|isthmus|{no}|yes\b|{microcalcification}|{other_calcification})"
)


def tabled_nodules(today: list[Passage]) -> tuple[list[Nodule], list[Passage]]:
    """The nodules in tables, and the lines outside those tables."""
    nodules: list[Nodule] = []
    rest: list[Passage] = []
    place = 0
    while place < len(today):
        line = today[place]
        place += 1
        below = (today[row] for row in range(place, len(today)))
        read = _by_column if line.search(_COLUMN_FOR_EACH) else _by_row if line.search(_ROW_FOR_EACH) else None
        tabled, length = read(line, below) if read else ([], 0)
        nodules += tabled
        place += length
        if not length:
            rest.append(line)
    return nodules, rest


def _by_row(top: Passage, below: Iterable[Passage]) -> tuple[list[Nodule], int]:
    """The nodules, and how many lines they take."""
    header = _cells(top)
    rows, length = [top], 0
    for line in below:
        measured = line.search(_OPENS_ROW) and next(sizes(line), None)
        if len(_cells(line)) == len(header) > 2 or (measured and rows[0].search(_HEADS_TABLE)):
            rows.append(line)
        elif line.search(_WRAPPED_CELLS) and not line.search(_PAST_TABLE) and rows[-1].text.count("\n") < 2:
            rows[-1] = line.document.passage(rows[-1].start, line.end, line.section)
        else:
            break
        length += 1
    nodules = [
        _nodule(zip(header, cells, strict=True))
        if len(cells := _cells(row.sentence_at(0))) == len(header)
        else _without_cells(rows[0], row)
        for row in rows[1:]
    ]
    return nodules, length if nodules else 0


def _without_cells(top: Passage, row: Passage) -> Nodule:
    """A row with an empty cell, or with no gaps between its cells. The headings' order says which figure is which."""
    years = [found[1] for found in top.matches(_YEAR)]
    ends_today = years[:1] < years[-1:] or top.search(
        rf"^(?:(?!size|dimension).)*(?:prior|previous)|{_YEAR}.*(?:today|current)"
    )
    measured = list(sizes(row))
    bare = row.search(r"\s([1-5])(?:\n\D*)?$") if top.search(r"{tirads}(?: level| category)?$") else None
    label = row.search(r"^#?(\d)\b")
    said = {
        "label": label and row.finding(label[1]),
        "side": lobe(row),
        "pole": pole(row),
        "size_cm": row.finding(measured[-1 if ends_today else 0].cm) if measured else None,
        "tirads": row.finding(int(bare[1])) if bare else level(row, TIRADS),
        "microcalcification": microcalcification(row) or (row.finding(False) if row.search(r"\bnone\b") else None),
    }
    return {name: finding for name, finding in said.items() if finding}


def _by_column(top: Passage, below: Iterable[Passage]) -> tuple[list[Nodule], int]:
    """A row that cannot be cut into its cells is passed over, since as prose it would be of the first nodule alone."""
    width = 1 + top.text.count("nodule")
    lines = list(takewhile(lambda line: line.section == top.section and not line.search(_PAST_TABLE), below))
    rows = [cells for line in lines if len(cells := _cells(line)) == width or len(cells := _values(line)) == width]
    return [_nodule((row[0], row[column]) for row in rows) for column in range(1, width)], len(lines)


def _values(line: Passage) -> list[Passage]:
    """The line cut before each value, for a row that has lost the gaps between its cells, as a PDF's does."""
    starts = [size.start for size in sizes(line)] or [found.start() for found in line.matches(_VALUE)]
    return [cell.part(0, len(cell.text.rstrip())) for cell in line.cut(starts)]


def _cells(line: Passage) -> list[Passage]:
    """The line cut where the report has a tab, a bar or a run of spaces."""
    folded = line.document.folded
    gaps = (found.start() for found in line.matches(" "))
    cuts = [
        at for at in gaps if folded.source[folded.origin(line.start + at) : folded.origin(line.start + at + 1)] != " "
    ]
    return [cell.part(cell.text.startswith(" ")) for cell in line.cut(cuts)]


def _nodule(cells: Iterable[tuple[Passage, Passage]]) -> Nodule:
    """Of two columns for one thing, the undated or the later one stands."""
    nodule: Nodule = {}
    for heading, cell in sorted(cells, key=lambda pair: -int(year[1]) if (year := pair[0].search(_YEAR)) else -100):
        if not heading.search(r"prior|previous|change|point"):
            text = cell.document.text  # a cell alone, such as "5", would be a poor quote
            row = cell.document.passage(text.rfind("\n", 0, cell.start) + 1, cell.end, cell.section)
            nodule = {name: row.finding(said.value) for name, said in _said(heading, cell).items() if said} | nodule
    return nodule


def _said(heading: Passage, cell: Passage) -> dict[str, Finding | None]:
    if heading.search(r"size|dimension|diameter"):
        return {"size_cm": _size(heading, cell)}
    if heading.search(r"calc|foci|pef"):
        if cell.search(r"^(?:{no}|n)\b|^(?:peripheral|rim)$"):
            return {"microcalcification": cell.finding(False)}
        present = heading.search(r"{microcalcification}") and cell.search(r"^(?:yes|y|present)\b")
        return {"microcalcification": cell.finding(True) if present else microcalcification(cell)}
    if heading.search(r"{tirads}|^tr\b") and cell.search(r"^[1-5]$") and not heading.search(r"score"):
        return {"tirads": cell.finding(int(cell.text))}
    label = cell.search(r"^#?(\d)$") if heading.search(r"^(?:nodule|no|#)") else None
    return {
        "tirads": level(cell, TIRADS),
        "side": lobe(cell),
        "pole": pole(cell),
        "label": label and cell.finding(label[1]),
        "microcalcification": microcalcification(cell),
    }


def _size(heading: Passage, cell: Passage) -> Finding | None:
    if size := next(sizes(cell), None):
        return cell.finding(size.cm)
    unit, bare = heading.search(r"\b([cm])m\b"), cell.search(r"^\d{1,2}(?:\.\d+)?(?: ?x ?\d{1,2}(?:\.\d+)?){0,2}")
    return cell.finding(max(map(float, bare[0].split("x"))) / (1 if unit[1] == "c" else 10)) if unit and bare else None
