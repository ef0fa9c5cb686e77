"""A usage report as a table and as CSV."""

import codecs
import csv
import io
import re
from decimal import Decimal

from wcwidth import ljust, width

from toolq.records.reports import Line, Question, Report
from toolq.records.usage import Kind
from toolq_cli.terminal import counted, printable

_LEAST_SHOWN = Decimal("0.0001")
_TITLES = {
    Kind.TOOL: {
        "tool_calls": "Tool calls",
        "tool_errors": "Errors",
        "refusals": "Refused",
        "cache_hits": "Cached",
    },
    Kind.MODEL: {
        "model_calls": "Model calls",
        "model_errors": "Failed",
        "input_tokens": "Tokens in",
        "output_tokens": "Tokens out",
    },
}
# A spreadsheet would run the first as a formula, and change the others: 0017, 1e5, MAR1, 3/4.
_NOT_PLAINLY_TEXT = re.compile(
    r"""
    [\s'=+\-@＝＋－＠].*
    | (?![1-9]\d{0,10}\Z) [\d\s.,:/%$€£¥()eE+-]* \d [\d\s.,:/%()apm-]*
    | true | false
    | (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec) [a-z]{0,6} [\s/-]? \d{1,4}
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def as_csv(question: Question, report: Report) -> bytes:
    """With a byte order mark only if it needs one: Excel reads a file without as Latin-1."""
    text = io.StringIO()
    # With quotes on all text, no reader splits it at a semicolon or a tab.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*question.facets, *report.total])
    writer.writerows([_cell(name, value) for name, value in line.items()] for line in report.data)
    content = text.getvalue().encode()
    return content if content.isascii() else codecs.BOM_UTF8 + content


def as_table(question: Question, report: Report) -> str:
    period = f"{report.since} to {report.until}, {report.time_zone}"
    if not report.data:
        return f"No calls from {period}."
    facets = question.facets
    titles = {name: title for kind in question.kinds for name, title in _TITLES[kind].items()}

    def numbers(line: Line) -> list[str]:
        counts = ["?" if line[name] is None else f"{line[name]:,}" for name in titles]
        return [*counts, _dollars(line)]

    rows = [
        [*map(str.title, facets), *titles.values(), "Cost"],
        *([*(_label(line[facet]) for facet in facets), *numbers(line)] for line in report.data),
        ["Total", *[""] * len(facets[1:]), *numbers(report.total)],
    ]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(
            ljust(cell, room) if at < len(facets) else cell.rjust(room)
            for at, (cell, room) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]
    rule = "─" * len(lines[0])
    return "\n".join([period, "", lines[0], rule, *lines[1:-1], rule, lines[-1], *_notes(report)])


def _cell(name: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    if name == "cost":
        return _PlainDecimal(value)
    return f"'{value}" if _NOT_PLAINLY_TEXT.fullmatch(value) else value


class _PlainDecimal(Decimal):
    def __str__(self) -> str:
        return f"{self:f}"


def _label(value: object) -> str:
    return "(none)" if value is None else printable(str(value))


def _dollars(line: Line) -> str:
    if line["cost"] is None:
        return "?" if line["unpriced_calls"] else "-"
    cost = Decimal(line["cost"])
    if line["unpriced_calls"]:
        return f"≥${cost:,.4f}"
    return f"<${_LEAST_SHOWN}" if 0 < cost < _LEAST_SHOWN else f"${cost:,.4f}"


def _notes(report: Report) -> list[str]:
    unpriced, uncounted = report.total["unpriced_calls"], report.total["uncounted_calls"]
    estimated = report.total["estimated_calls"]
    notes = [
        *["The total counts the lines that --limit leaves out."] * report.has_more,
        *[f"The cost of {counted(unpriced, 'call')} is unknown."] * bool(unpriced),
        *[f"The tokens of {counted(uncounted, 'model call')} are unknown."] * bool(uncounted),
        *[f"The tokens of {counted(estimated, 'model call')} are estimated."] * bool(estimated),
    ]
    return ["", *notes] if notes else []
