"""HTML as Markdown, without what a reader would not see."""

import contextlib
import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_UNSEEN = "script, style, template, noscript, svg, iframe, [hidden], img[src^='data:']"


def html_text(html: bytes, charset: str | None, url: str) -> str:
    soup = BeautifulSoup(html, "html.parser", from_encoding=charset)
    for element in soup.select(_UNSEEN):
        element.extract()
    for link in soup.select("a[href]"):
        with contextlib.suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    converter = MarkdownConverter(
        heading_style="ATX", escape_asterisks=False, escape_underscores=False
    )
    try:
        text: str = converter.convert_soup(soup)
    except RecursionError:
        text = soup.get_text("\n")
    return re.sub(r"\n{3,}", "\n\n", text)
