"""Untrusted Markdown to safe HTML."""

from collections.abc import Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

# The libraries are imported on first use, since the first page and most commands render no Markdown.
if TYPE_CHECKING:
    import nh3
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_RENDERED = 200_000
"""Longer text is shown as it is, which keeps a page quick."""
_MAX_HIGHLIGHTED = 20_000
# Rules that would drop characters of a path, a formula or an address from view.
_LOSSY_RULES = [
    "escape",
    "entity",
    "reference",
    "link",
    "autolink",
    "lheading",
    "hr",
    "strikethrough",
    "table",
]


def render(text: str) -> str:
    """Render a document or a message, with tables, links and highlighted code.

    HTML is text; no image loads.
    """
    return _to_html(text, literal=False)


def render_literal(text: str) -> str:
    """Render a memory entry: lists, headings, code and `**bold**` take shape, and all else stays as typed."""
    return _to_html(text, literal=True)


def highlight(code: str, language: str) -> str:
    """Return escaped code, in spans with Pygments's classes if the language is known."""
    if not language or len(code) > _MAX_HIGHLIGHTED:
        return escape(code)
    # Imported on first use: the lexers take megabytes that an idle server can do without.
    import pygments
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(code)
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True))


def _to_html(text: str, *, literal: bool) -> str:
    if len(text) > MAX_RENDERED:
        return f"<pre>{escape(text)}</pre>"
    return _cleaner().clean(_parser(literal).render(text))


@cache
def _cleaner() -> "nh3.Cleaner":
    import nh3

    return nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes={"a": {"href", "title"}, "ol": {"start"}, "span": {"class"}, "p": {"class"}},
        set_tag_attribute_values={"pre": {"tabindex": "0"}},
        url_schemes={"http", "https", "mailto"},
        link_rel="noopener noreferrer nofollow",
    )


@cache
def _parser(literal: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_cjk_friendly import cjk_friendly

    options = {"breaks": True, "highlight": lambda code, language, _: highlight(code, language)}
    parser = MarkdownIt("js-default", options).use(cjk_friendly).disable("image")
    parser.add_render_rule("softbreak", lambda *_: "<br>\n")
    parser.add_render_rule("heading_open", _heading)
    parser.add_render_rule("heading_close", lambda *_: "</p>\n")
    if literal:
        parser.disable(_LOSSY_RULES)
        for rule in ("em_open", "em_close", "strong_open", "strong_close"):
            parser.add_render_rule(rule, _only_starred_bold)
    return parser


def _heading(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    """Render a heading as a styled paragraph, so that the agent's text cannot reshape the page's outline."""
    return f'<p class="heading {tokens[index].tag}">'


def _only_starred_bold(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    token = tokens[index]
    if token.markup != "**":
        return token.markup
    return "<strong>" if token.nesting > 0 else "</strong>"
