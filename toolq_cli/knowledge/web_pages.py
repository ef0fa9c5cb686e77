"""HTML as Markdown, in which headings, lists and tables keep their shape."""

import warnings

from bs4 import BeautifulSoup, UnusualUsageWarning
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

_NOT_CONTENT = "script, style, template, [hidden]:not([hidden=until-found])"
# The converter doesn't know that these are blocks, and would run their words together.
_BLOCKS = (
    "address, aside, button, center, details, fieldset, figure, footer, form, header, legend, "
    "main, nav, option, summary, title"
)
# Their marks would split a word that is only partly inside one.
_DECORATIONS = ["a", "b", "em", "i", "img", "strong"]


def declared_encoding(data: bytes) -> str | None:
    label = EncodingDetector.find_declared_encoding(data, is_html=True)
    # The HTML standard ignores these: a declaration that reads as ASCII isn't in UTF-16.
    return None if label and label.startswith(("utf-16", "unicode")) else label


def as_markdown(html: str) -> str:
    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(html, "lxml")
    for element in page.select(_NOT_CONTENT):
        element.extract()
    for element in page.select(_BLOCKS):
        element.name = "div"
    converter = MarkdownConverter(
        heading_style="atx",
        sup_symbol="^",  # Or 10³ would read 103.
        strip=_DECORATIONS,
        escape_asterisks=False,
        escape_underscores=False,
    )
    return str(converter.convert_soup(page))
