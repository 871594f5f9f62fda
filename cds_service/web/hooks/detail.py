"""A card's detail in GitHub Markdown: why, then the figure, the chart's facts, and last the model's standing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from cds_service.pathways import PATHWAYS
from cds_service.pathways.assessment import Advice, Assessment
from cds_service.pathways.case import AnySetup
from cds_service.pathways.organs import Contribution
from cds_service.presentation import wording
from models.model import Parameters

LONGEST_LINE = 700
MOST_REASONS = 12
_TOO_WIDE = "Too many of the model's inputs are unknown for a useful figure."

_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#]")
# Renderers link bare addresses after they have undone escapes, so these spots get an invisible word joiner.
_LINKED = re.compile(r"@|:(?=/)|\.(?<=[wW]{3}\.)")
_HIDDEN = re.compile(r"[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]")  # the last two ranges reorder what follows


def escape(text: str) -> str:
    text = text.strip() if text.isprintable() and "  " not in text else _HIDDEN.sub("", " ".join(text.split()))
    return _LINKED.sub("\u2060{0[0]}".format, _MARKUP.sub("\\{0[0]}".format, text))


_escape_fixed = lru_cache(maxsize=256)(escape)  # for text that is the same for every patient


def advice_detail(group: Sequence[Contribution], advice: Sequence[Advice], setups: Mapping[str, AnySetup]) -> str:
    """`advice` is all that the group gives, in order."""
    parts = [f"**Why:** {escape(advice[0].reason)}"]
    parts += [f"**Also: {escape(_further(item, advice[0]))}.** {escape(item.reason)}" for item in advice[1:]]
    for assessment, own in group:
        if len(group) > 1:
            parts.append(f"#### {_escape_fixed(PATHWAYS[assessment.model].model.title)}")
        parts.append(_evidence(assessment, own, setups[assessment.model].parameters))
    return "\n\n".join(parts)


def _evidence(assessment: Assessment, advice: Sequence[Advice], parameters: Parameters[Any]) -> str:
    parts = []
    if (estimate := assessment.shared_estimate) and estimate.is_wide and all(item.routine for item in advice):
        assessment = replace(assessment, estimate=None, beside=(), notes=(), missing=(), reasons=(_TOO_WIDE,))
    figures = [f"{escape(item.label)}: **{item.shown}**." for item in assessment.shared_estimates]
    reasons, notes = escape(" ".join(assessment.reasons)), escape(" ".join(assessment.notes))
    if assessment.status == "incomplete":
        parts.append(f"**Other advice may be missing.** {reasons}")
        reasons = ""
    if figures:
        parts.append(" ".join(filter(None, [*figures, reasons, notes])))
    elif notes:
        parts.append(notes)
    found, none_found, uncertain = wording.grounds(assessment, advice)
    if none_found:
        where = "what was searched" if assessment.unsearched else "this chart"
        found.append(f"None found in {where}: {'; '.join(none_found)}")
    uncertain += [f"Could not read: {report}" for report in assessment.unread_reports]
    if assessment.unsearched:
        uncertain.append(f"Not searched, as this site cannot: {'; '.join(assessment.unsearched)}")
    for heading, lines in (("From the chart", found), ("Unknown or assumed", uncertain)):
        if lines:
            parts += [f"**{heading}**", _bullets(lines)]
    if parameters.standing == "guideline":
        return "\n\n".join([*parts, f"*{parameters.validation}*"])
    if not figures:
        parts.append(f"**This advice uses no model estimate.** {reasons}".rstrip())
    about = _escape_fixed(f"({wording.standing(parameters)}): {parameters.validation.strip()}")
    parts.append(f"**Model** {about}" if figures else f"*The model, where it is used* {about}")
    return "\n\n".join(parts)


def incomplete_detail(assessments: Sequence[Assessment]) -> str:
    reasons = dict.fromkeys(reason for assessment in assessments for reason in assessment.reasons)
    reasons |= dict.fromkeys(f"Could not read: {report}" for each in assessments for report in each.unread_reports)
    parts = [
        "**This is not an all-clear.** These checks could not be completed, so advice may be missing:",
        _bullets(dict.fromkeys(PATHWAYS[assessment.model].model.title for assessment in assessments)),
        "**Why**",
        _bullets(list(reasons)[:MOST_REASONS]),
        "Review the chart yourself, or open it again later. If this persists, tell your EHR team.",
    ]
    return "\n\n".join(parts)


def _further(advice: Advice, first: Advice) -> str:
    """Its summary, less the action if the card's summary has already said it."""
    return advice.grounds if advice.grounds and advice.instruction == first.instruction else advice.summary


def _bullets(lines: Iterable[str]) -> str:
    clipped = (line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…" for line in lines)
    return "\n".join([f"- {escape(line)}" for line in clipped])
