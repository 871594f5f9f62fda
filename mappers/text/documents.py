"""Turns an attachment into text. Each format's library is imported when it is first needed."""

import base64
import re
from collections.abc import Callable
from email.message import Message
from functools import lru_cache

from mappers.decoding import as_text
from mappers.text.findings import UnreadableError
from mappers.text.reader import LONGEST_TEXT

LARGEST_PDF_MB = 10
LARGEST_MARKUP_MB = 1

_LONGEST_TYPE = 500  # characters of a content type that are read
_CDA_ATTACHMENT = re.compile(r"<nonXMLBody[^<>]{0,200}>\s*<text ([^<>]{0,200}B64[^<>]{0,200})>([^<]*)")
_CELL_END = "\ue000"  # it stands in for a tab, which the library would turn into a space
_ROW_END = re.compile(rf"\n *{_CELL_END}+$|{_CELL_END}$", re.MULTILINE)  # no cell follows on the line
_RTF_FONT = re.compile(r"\\f(?:charset)?\d+ ?")


def to_text(content: bytes, content_type: str) -> str:
    """The text of a plain, HTML, RTF, PDF or CDA document. Raises `UnreadableError` with the reason if it has none."""
    media_type, charset = _parsed(content_type[:_LONGEST_TYPE])
    is_pdf = media_type == "application/pdf"
    if not (is_pdf or media_type in _FROM_MARKUP):
        raise UnreadableError("a type of document that is not read")
    if len(content) > (megabytes := LARGEST_PDF_MB if is_pdf else LARGEST_MARKUP_MB) << 20:
        raise UnreadableError(f"too large: over {megabytes} MB")
    try:
        text = _from_pdf(content) if is_pdf else _FROM_MARKUP[media_type](_decoded(content, charset))
    except (UnreadableError, ImportError):
        raise
    except Exception:  # each library has errors of its own, and their messages can quote the document
        raise UnreadableError("a broken or locked document") from None
    if len(text) > LONGEST_TEXT:
        raise UnreadableError(f"too large: over {LONGEST_TEXT:,} characters")
    if not text.strip():
        raise UnreadableError("a scan with no text" if is_pdf else "a document with no text")
    return text


@lru_cache(maxsize=64)
def _parsed(content_type: str) -> tuple[str, str | None]:
    """Its media type and its charset."""
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_type() if "/" in content_type else "", header.get_content_charset()


def _decoded(content: bytes, charset: str | None) -> str:
    if (text := content.decode(charset, "replace") if charset else as_text(content)) is None:
        raise ValueError("not text")
    return text


def _from_html(markup: str) -> str:
    from inscriptis import get_text
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement
    from inscriptis.model.tag import CustomHtmlTagHandlerMapping

    lines = {tag: HtmlElement(display=Display.block) for tag in ("paragraph", "item", "caption", "section", "title")}
    struck = {tag: HtmlElement(display=Display.none) for tag in ("s", "strike", "del")}
    # Tables are not laid out in columns, which would interleave the lines of neighbouring cells.
    rows = {"tr": HtmlElement(display=Display.block)} | {cell: HtmlElement(suffix=_CELL_END) for cell in ("td", "th")}
    no_layout = dict.fromkeys(("table", *rows), lambda *_: None)
    handlers = CustomHtmlTagHandlerMapping(no_layout, no_layout)
    css = CSS_PROFILES["relaxed"] | lines | struck | rows
    text = get_text(markup, ParserConfig(css=css, custom_html_tag_handler_mapping=handlers))
    return _ROW_END.sub("", text).replace(_CELL_END, "\t")


def _from_cda(markup: str) -> str:
    """A CDA document has narrative much like HTML, or else wraps another document."""
    if not (wrapped := _CDA_ATTACHMENT.search(markup)):
        return _from_html(markup)
    named = re.search(r"mediaType=[\"']([^\"']*)", wrapped[1])
    return to_text(base64.b64decode(wrapped[2]), named[1] if named else "text/plain")


def _from_rtf(markup: str) -> str:
    from striprtf.striprtf import rtf_to_text

    # The library's search for fonts and links is not linear in time. Neither changes the words, so both are hidden.
    plain = _RTF_FONT.sub(r"\\lang0 ", markup).replace("\\fldinst{", "\\fldinst {")
    return str(rtf_to_text(plain, errors="replace"))


def _from_pdf(content: bytes) -> str:
    from mappers.text.pdf import pdf_text

    return pdf_text(content)


_FROM_MARKUP: dict[str, Callable[[str], str]] = {
    "text/plain": str,
    "text/html": _from_html,
    "application/xhtml+xml": _from_html,
    "text/rtf": _from_rtf,
    "application/rtf": _from_rtf,
    "text/xml": _from_cda,
    "application/xml": _from_cda,
}
