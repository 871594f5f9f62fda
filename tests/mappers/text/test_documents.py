import base64
import pickle
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mappers.text import UnreadableError, read_report
from mappers.text.documents import to_text
from mappers.text.pdf import _slow, time_limit
from mappers.text.pdf_process import OVER_TIME
from tests.vendors import as_pdf, pdf

LINES = ["DIAGNOSIS:", "Left breast, lumpectomy: Invasive ductal carcinoma.", "Tumor size: 21 mm", "Grade: 3"]


PDF = pdf(b"BT /F 11 Tf 14 TL 50 700 Td " + "".join(f"({line})' " for line in LINES).encode() + b"ET")
TABLE = "<tr><td>Tumor size:</td><td>21&nbsp;mm</td></tr><tr><td>Grade:</td><td><s>2</s> 3</td></tr>"
WRAPPED = '<ClinicalDocument><nonXMLBody><text mediaType="application/pdf" representation="B64">{}</text></nonXMLBody>'
DOCUMENTS = [
    ("\n".join(LINES).encode("utf-16"), "text/plain"),
    ("\n".join([*LINES, "5 µm"]).encode("cp1252"), "TEXT/plain"),
    (
        f"<style>p {{}}</style><h2>{LINES[0]}</h2><p>{LINES[1]}</p><table>{TABLE}</table>".encode(),
        "text/html; charset=utf-8",
    ),
    ((r"{\rtf1\ansi{\fonttbl{\f0\fcharset0 Arial;}}\f0 " + "\\par ".join(LINES) + "}").encode(), "text/rtf"),
    (PDF, "application/pdf"),
    (
        f"<?xml version='1.0' encoding='UTF-8'?><section><title>{LINES[0]}</title>"
        f"<text><paragraph>{'</paragraph><paragraph>'.join(LINES[1:])}</paragraph></text></section>".encode(),
        "application/xml",
    ),
    (WRAPPED.format(base64.b64encode(PDF).decode()).encode(), "application/xml"),
]


@pytest.mark.parametrize(("content", "content_type"), DOCUMENTS, ids=range(len(DOCUMENTS)))
def test_each_format_gives_the_same_findings(content, content_type):
    findings = read_report(to_text(content, content_type)).findings
    assert [findings[name].value for name in ("laterality", "tumor_size_cm", "grade")] == ["left", 2.1, 3]


@pytest.mark.parametrize(
    ("make", "content_type", "reason"),
    [
        (lambda: pdf(b"0 0 m 9 9 l S"), "application/pdf", "a scan with no text"),
        (lambda: PDF[:40], "application/pdf", "a broken or locked document"),
        (lambda: pdf(b"", pages=61), "application/pdf", "over 60 pages"),
        (lambda: b" " * (2 << 20), "text/html", "over 1 MB"),
        (lambda: b"II*", "image/tiff", "not read"),
    ],
)
def test_what_cannot_be_read_is_named(make, content_type, reason):
    with pytest.raises(UnreadableError, match=reason):
        to_text(make(), content_type)


def spaces():
    """300 MB of them, packed and never held."""
    packer = zlib.compressobj()
    return b"".join(packer.compress(b" " * (1 << 20)) for _ in range(300)) + packer.flush()


@pytest.mark.parametrize(
    "make",
    [
        lambda: pdf(spaces(), pack=base64.a85encode, filters=b"[/ASCII85Decode/FlateDecode]"),
        lambda: pdf(spaces(), pack=bytes, filters=b"/FlateDecode/Subtype/Image"),
        lambda: pdf(b"BT /F 2 Tf " + b"(a)Tj " * 2_000_000 + b"ET"),
        lambda: pdf(b"q Q " * 4_000_000, pages=60),
    ],
    ids=["ASCII85", "called a picture", "millions of letters", "slow"],
)
def test_a_small_pdf_that_costs_too_much_is_refused_and_the_next_is_read(make):
    with pytest.raises(UnreadableError, match=r"over (250 MB|3 seconds)"):
        to_text(make(), "application/pdf")
    assert LINES[1] in to_text(PDF, "application/pdf")


def test_a_pdf_that_was_too_slow_is_not_tried_again(monkeypatch):
    slow = as_pdf("A slow one")
    with monkeypatch.context() as patch, pytest.raises(UnreadableError, match="over 3 seconds"):
        patch.setattr("mappers.text.pdf._ask", lambda *_: OVER_TIME)
        to_text(slow, "application/pdf")
    with monkeypatch.context() as patch, pytest.raises(UnreadableError, match="over 3 seconds"):
        patch.setattr("mappers.text.pdf._ask", lambda *_: "It was read.")
        to_text(slow, "application/pdf")
    assert LINES[1] in to_text(PDF, "application/pdf")


def test_a_slow_pdf_holds_up_no_usual_one_and_waits_only_for_the_time_that_is_left():
    with _slow._turn, time_limit(lambda: 0.01):  # as while another call's slow PDF is read
        with pytest.raises(UnreadableError, match="no time"):
            to_text(pdf(b"q Q " * 4_000_001, pages=60), "application/pdf")
        assert LINES[1] in to_text(PDF, "application/pdf")
    with time_limit(lambda: 0):
        assert LINES[1] in to_text(PDF, "application/pdf")


def test_a_pdf_that_is_too_slow_for_the_quick_lane_is_still_read(monkeypatch):
    answers = iter([OVER_TIME, "It was read."])
    monkeypatch.setattr("mappers.text.pdf._ask", lambda *_: next(answers))
    assert to_text(as_pdf("A long one"), "application/pdf") == "It was read."


def test_each_pdf_gets_its_own_text_from_many_threads_and_after_an_interruption_or_a_kill(monkeypatch):
    def read(number):
        return int(to_text(as_pdf(str(number)), "application/pdf"))

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pickle, "load", interrupt)
        read(0)
    assert read(1) == 1
    readers = [child for child in psutil.Process().children() if "pdf_process" in str(child.cmdline())]
    assert 1 <= len(readers) <= 2
    for reader in readers:
        reader.kill()
        reader.wait()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(50))) == list(range(50))


def test_damaged_documents_give_text_or_a_reason_that_quotes_nothing():
    chance = random.Random(2)
    for content, content_type in DOCUMENTS * 30:
        damaged = bytearray(content)
        for _ in range(4):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        try:
            assert to_text(bytes(damaged), content_type).strip()
        except UnreadableError as error:
            assert "carcinoma" not in str(error) and error.__cause__ is None


def test_the_cells_of_an_html_table_stay_apart():
    rows = [("Feature", "Nodule 1", "Nodule 2"), ("Size", "23 mm", "11 mm"), ("Foci", "Rim calcification", "None")]
    table = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    text = to_text(f"<table>{table}<tr><td><p>One</p><p>Two</p></td></tr></table>".encode(), "text/html")
    assert [line.strip() for line in text.splitlines() if line] == [*map("\t".join, rows), "One", "Two"]
