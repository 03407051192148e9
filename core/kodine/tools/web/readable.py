"""Turns a web page into markdown. It imports its libraries, so import it at first use."""

import re
import time
import warnings
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag, UnusualUsageWarning
from markdownify import ATX, MarkdownConverter

# Conversion is quadratic in some shapes of page, such as a list with thousands of items.
_MOST_SECONDS = 5
_MOST_TAGS = 100_000
_CUT = f"[This page has over {_MOST_TAGS:,} tags, so only its start is shown.]"
_UNFORMATTED = "[This page is too large or deep to format, so it is plain text.]"
_NEVER_TEXT = {"script", "style", "template", "svg", "iframe", "title"}
_FURNITURE = {"nav", "footer", "noscript", "button", "select", "dialog"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "search"}
_FURNITURE_CLASSES = {"headerlink", "linenos", "lineno", "hash-link", "mw-editsection"}
_TABLE_PARTS = ["thead", "tbody", "tfoot", "tr", "td", "th"]
_LANGUAGE = re.compile(r"(?:^| )(?:language|lang|highlight-source|highlight)-([\w+#-]+)")


class _Converter(MarkdownConverter):
    def __init__(self, deadline: float) -> None:
        self._deadline = deadline
        super().__init__(
            heading_style=ATX,
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            table_infer_header=True,
        )

    def process_tag(self, node: Tag, parent_tags: Any = None) -> Any:
        _check_time(self._deadline)
        return super().process_tag(node, parent_tags)  # type: ignore[misc]

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        if not text.strip():
            return ""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
        return f"\n\n{fence}{_language(el)}\n{text.strip(chr(10))}\n{fence}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        span = str(el.get("colspan", ""))
        columns = int(span) if re.fullmatch("[1-9][0-9]?", span) else 1
        return " " + " ".join(text.split()).replace("|", "\\|") + " |" * columns

    convert_th = convert_td


def to_markdown(html: str, url: str) -> str:
    """The page's main part. If that holds no text, all the text that there is."""
    if extra := next(islice(re.finditer("<[a-zA-Z]", html), _MOST_TAGS, None), None):
        return f"{_CUT}\n{to_markdown(html[: extra.start()], url)}"
    page = _parse(html)
    title = " ".join(page.title.get_text().split()) if page.title else ""
    base = page.find("base", href=True)
    url = _absolute(url, str(base["href"])) if base else url
    _remove([tag for tag in page.find_all(True) if tag.name in _NEVER_TEXT])
    everything = page.get_text("\n", strip=True)
    main, deadline = _main_part(page), time.thread_time() + _MOST_SECONDS
    _remove([tag for tag in main.find_all(True) if _is_furniture(tag)])
    try:
        _tidy(main, url, deadline)
        text = _Converter(deadline).convert_soup(main).strip() or everything
    except (RecursionError, TimeoutError):
        text = f"{_UNFORMATTED}\n{everything}"
    has_heading = not title or text.startswith("# ")
    return text if has_heading else f"# {title}\n\n{text}".strip()


def plain_text(html: str) -> str:
    return " ".join(_parse(html).get_text().split())


def _parse(html: str) -> BeautifulSoup:
    warnings.filterwarnings("ignore", category=UnusualUsageWarning)
    return BeautifulSoup(html, "lxml")


def _main_part(page: BeautifulSoup) -> Tag:
    for found in (page.find_all("main"), page.find_all(role="main")):
        if len(found) == 1:
            return found[0]
    return page


def _is_furniture(tag: Tag) -> bool:
    return (
        tag.name in _FURNITURE
        or tag.get("role") in _FURNITURE_ROLES
        or not _FURNITURE_CLASSES.isdisjoint(tag.get_attribute_list("class"))
    )


def _remove(tags: list[Tag]) -> None:
    """Emptied in place, since taking one out costs a search among its siblings."""
    for tag in tags:
        tag.clear()
        tag.name, tag.attrs = "span", {}


def _check_time(deadline: float) -> None:
    if time.thread_time() > deadline:
        raise TimeoutError


def _tidy(main: Tag, url: str, deadline: float) -> None:
    for tag in main.find_all(True):
        _check_time(deadline)
        if tag.name in ("a", "img"):
            attribute = "href" if tag.name == "a" else "src"
            target = str(tag.get(attribute, "")).strip()
            if not target or target.lower().startswith(("#", "javascript:", "data:")):
                tag.name, tag.attrs = "span", {}
            else:
                tag.attrs = {attribute: _absolute(url, target), "alt": str(tag.get("alt", ""))}
        elif tag.name == "table" and tag.find(["pre", "table"]):
            # A markdown cell is one line, which would flatten the code or the inner table.
            _make_plain(tag)
        elif tag.name == "pre":
            _break_lines(tag)


def _make_plain(table_part: Tag) -> None:
    table_part.name = "div"
    for part in table_part.find_all(_TABLE_PARTS, recursive=False):
        _make_plain(part)


def _break_lines(code: Tag) -> None:
    """Highlighters end lines with <br>, or give each a <div>."""
    for tag in code.find_all(["br", "div"]):
        if not tag.find(["br", "div"]) and not tag.get_text().endswith("\n"):
            tag.append("\n")
        tag.name = "span"


def _absolute(base: str, target: str) -> str:
    try:
        return urljoin(base, target)
    except ValueError:
        return target


def _language(code: Tag) -> str:
    parent = code.parent
    for tag in (code.find("code"), code, parent, parent and parent.parent):
        if tag and (named := _LANGUAGE.search(" ".join(tag.get_attribute_list("class")))):
            return "" if named[1] in ("default", "none") else named[1]
    return ""
