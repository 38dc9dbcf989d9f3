"""Untrusted Markdown to safe HTML."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

# The libraries are imported on first use, since the first page and most commands render no Markdown.
if TYPE_CHECKING:
    import nh3
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_RENDERED = 200_000
"""Longer text is shown as it is, which keeps a page quick."""
_MAX_STEPS = 50_000
"""Of the parser, for one text. Prose takes about one for 12 characters; nested brackets take 100 for each."""
_MAX_HIGHLIGHTED = 20_000
_MAX_HIGHLIGHTED_LINE = 2000
_HIGHLIGHT_SECONDS = 0.25
"""Of processor time. A lexer's work is in regular expressions, so it has no steps to count."""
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


T = TypeVar("T")


class _TooSlow(Exception):
    """The text takes more work than it is worth, and is shown plain."""


def render(text: str) -> str:
    """Render a document or a message, with tables, links and highlighted code.

    HTML is text; no image loads.
    """
    return _to_html(text, literal=False)


def render_literal(text: str) -> str:
    """Render a memory entry: lists, headings, code and `**bold**` take shape, and all else stays as typed."""
    return _to_html(text, literal=True)


def highlight(code: str, language: str) -> str:
    """Return escaped code, in spans with Pygments's classes if the language is known and that is quick."""
    if (
        not language
        or len(code) > _MAX_HIGHLIGHTED
        or max(map(len, code.split("\n"))) > _MAX_HIGHLIGHTED_LINE
    ):
        return escape(code)
    # Imported on first use: the lexers take megabytes that an idle server can do without.
    import pygments
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(language, stripnl=False)
        tokens = list(_within(_HIGHLIGHT_SECONDS, lexer.get_tokens(code)))
    except (ClassNotFound, _TooSlow):
        return escape(code)
    return pygments.format(tokens, HtmlFormatter(nowrap=True))


def _within(seconds: float, items: Iterable[T]) -> Iterator[T]:
    """Yield the items, and raise `_TooSlow` once those after the first, which loads lexers, took too long."""
    deadline = None
    for item in items:
        deadline = deadline or time.thread_time() + seconds
        if time.thread_time() > deadline:
            raise _TooSlow
        yield item


def _to_html(text: str, *, literal: bool) -> str:
    if len(text) <= MAX_RENDERED:
        with suppress(_TooSlow):
            env = {"steps": min(_MAX_STEPS, 2000 + 4 * len(text))}
            return _cleaner().clean(_parser(literal).render(text, env))
    return f"<pre>{escape(text)}</pre>"


def _count_step(state: Any, *_: object) -> bool:
    """A rule that comes first and never matches, so it sees every step of the parser."""
    _spend(state.env, 1 + state.level // 4)
    return False


class _CountedTokens(list["Token"]):
    """Counts blocks as they are made, since one step can make millions: the empty cells of a table."""

    def __init__(self, env: dict[str, int]) -> None:
        self._env = env

    def append(self, token: "Token") -> None:
        _spend(self._env, token.nesting == 0)
        super().append(token)


def _count_blocks(state: Any) -> None:
    state.tokens = _CountedTokens(state.env)


def _count_addresses(state: Any) -> None:
    """Count the length of links, since each use of a reference repeats its address."""
    links = (child for token in state.tokens for child in token.children or () if child.attrs)
    _spend(state.env, sum(len(str(value)) for link in links for value in link.attrs.values()) // 20)


def _spend(env: dict[str, int], steps: int) -> None:
    env["steps"] -= steps
    if env["steps"] < 0:
        raise _TooSlow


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
    parser.block.ruler.before("table", "count", _count_step, {"alt": ["paragraph", "blockquote", "list"]})
    parser.inline.ruler.before("text", "count", _count_step)
    parser.core.ruler.before("block", "count_blocks", _count_blocks)
    parser.core.ruler.after("inline", "count_addresses", _count_addresses)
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
