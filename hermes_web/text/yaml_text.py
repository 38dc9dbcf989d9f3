"""Reading YAML as Hermes does, and changing one key of it without touching any other byte.

An edit is spliced into the text, and the result is parsed to check it. The functions that splice take a text
that is empty or ends in a newline, and has no byte-order mark.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any, Literal

import yaml

from hermes_web.errors import Invalid
from hermes_web.message import Message, msg

_TEXT_TAG = "tag:yaml.org,2002:str"


Span = tuple[int, int]
Edit = tuple[int, int, str]
_NEWLINE = re.compile(r"\r\n|\n|\r")
_COLON = re.compile(r"\s*:?")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*)*+,")
_REST_OF_LINE = re.compile(r" *,? *[#\r\n]")
_DASH = re.compile(r" *- +")
_HEADER_COMMENT = re.compile(r"[^#\r\n]*?( +#[^\r\n]*)")

MAX_CHARS = 1_000_000
MAX_DEPTH = 100
MAX_VALUES = 200_000
_BOM = "\ufeff"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML 1.1 reads 1:30 as a number in base 60, at a cost that grows with the square of its length.
_ENDLESS_NUMBER = re.compile(r"[-+]?[0-9_:.]{4000}")
_ABSENT = object()


@dataclass
class Node:
    """Where a value is written.

    `start` and `end` enclose it alone, with no comment or blank line after it.
    """

    kind: Literal["scalar", "alias", "list", "mapping"]
    start: int
    end: int
    flow: bool = False
    style: str = ""
    text: str | None = None
    """The value of a scalar that YAML reads as text."""
    children: list["Node"] = field(default_factory=list)

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        if self.kind != "mapping":
            return []
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def is_block(self) -> bool:
        return self.kind in ("list", "mapping") and not self.flow

    @property
    def ends_in_block_text(self) -> bool:
        return self.children[-1].ends_in_block_text if self.is_block else self.style in ("|", ">")


def _parse_nodes(text: str) -> Node | None:
    """Return the root, or None for an empty text. Only the Python parser counts positions in characters."""
    text = text.replace("\t", " ")  # That parser refuses tabs between values, which the C parser allows.
    events = yaml.parse(text, yaml.SafeLoader)
    first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    return _node(text, first, events) if first else None


def _format_value(value: object, *, quote: str = "") -> str:
    """Write the value on one line, in a form that is also valid between brackets."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_format_value(key)}: {_format_value(item)}" for key, item in value.items())
            + "}"
        )
    style = None
    if isinstance(value, str):
        style = (quote or None) if value.isprintable() else '"'
    listed = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=math.inf
    )
    return listed.strip()[1:-1]


def _node(text: str, event: Any, events: Iterator[Any]) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.AliasEvent):
        return Node("alias", start, end)
    if isinstance(event, yaml.ScalarEvent):
        tag = event.tag or yaml.resolver.Resolver().resolve(yaml.ScalarNode, event.value, event.implicit)  # type: ignore[no-untyped-call]
        end = start + len(text[start:end].rstrip(" \r\n"))
        return Node(
            "scalar", start, end, style=event.style or "", text=event.value if tag == _TEXT_TAG else None
        )
    node = Node(
        "mapping" if isinstance(event, yaml.MappingStartEvent) else "list", start, end, event.flow_style
    )
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        node.children.append(_node(text, inner, events))
    closing: Any = inner
    node.end = closing.end_mark.index if node.flow else node.children[-1].end
    return node


def _newline_of(text: str) -> str:
    return found[0] if (found := _NEWLINE.search(text)) else "\n"


def _assign_key(text: str, keys: Sequence[str], value: object) -> str:
    root = _parse_nodes(text)
    if root is None:
        return text + _block_lines(text, keys, value, 0, 2)
    if root.kind != "mapping":
        return _apply(text, [(root.start, root.end, "")]) + _block_lines(text, keys, value, 0, 2)
    step, section = _indent_step(text, root), root
    while pairs := _named(section, keys[0]):
        (key, old), keys = pairs[-1], keys[1:]
        if keys and old.kind == "mapping":
            section = old
        elif keys and old.kind == "alias":
            raise yaml.YAMLError("the section is written elsewhere")
        elif keys and not section.flow:
            below = _line_end(text, old.end)
            lines = _block_lines(text, keys, value, _column(text, key.start) + step, step)
            return _apply(text, [(_after_colon(text, key), old.end, ""), (below, below, lines)])
        else:
            return _replace(text, key, old, _nested(keys, value))
    return _apply(text, [_addition(text, section, keys, value, step)])


def _remove_key(text: str, keys: Sequence[str]) -> str:
    root = _parse_nodes(text)
    return _apply(text, _removal(text, root, keys, None)) if root else text


def _named(section: Node, name: str) -> list[tuple[Node, Node]]:
    return [(key, value) for key, value in section.pairs if key.text == name]


def _nested(keys: Sequence[str], value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _addition(text: str, section: Node, keys: Sequence[str], value: object, step: int) -> Edit:
    if section.flow:
        pair = _format_value(_nested(keys, value))[1:-1]
        return _flow_insertion(section, _pair_spans(section), len(section.pairs), pair)
    last = section.pairs[-1][0]
    # Lines added after a `|` text could change how it ends.
    at = _line_start(text, last.start) if section.ends_in_block_text else _line_end(text, section.end)
    return at, at, _block_lines(text, keys, value, _column(text, last.start), step)


def _block_lines(text: str, keys: Sequence[str], value: object, column: int, step: int) -> str:
    newline = _newline_of(text)
    lines = (f"{' ' * (column + depth * step)}{_format_value(key)}:" for depth, key in enumerate(keys))
    return f"{newline.join(lines)} {_format_value(value)}{newline}"


def _replace(text: str, key: Node, old: Node, value: object) -> str:
    if old.kind == "list" and old.children and isinstance(value, list | tuple):
        if old.flow:
            return _edit_flow_list(text, old, value)
        if all(_DASH.fullmatch(text, _line_start(text, item.start), item.start) for item in old.children):
            return _edit_block_list(text, key, old, value)
    new = _format_value(value, quote=old.style if old.style in ("'", '"') else "")
    colon = _after_colon(text, key)
    if old.is_block:
        return _apply(text, [(colon, colon, f" {new}"), _delete_lines(text, (old.start, old.end))])
    if old.ends_in_block_text and (comment := _HEADER_COMMENT.match(text, old.start)):
        new += comment[1]
    return _apply(text, [(old.start, old.end, f" {new}" if old.start == colon else new)])


def _compare(text: str, old: Node, items: Sequence[object]) -> tuple[list[int], dict[int, list[str]]]:
    """Return the indexes of the items that go, and the new items by the index that they go before."""
    before = [
        _format_value(item.text) if item.text is not None else text[item.start : item.end]
        for item in old.children
    ]
    after = [_format_value(item) for item in items]
    changes = [
        change for change in SequenceMatcher(None, before, after).get_opcodes() if change[0] != "equal"
    ]
    gone = [index for _, start, end, _, _ in changes for index in range(start, end)]
    return gone, {index: after[start:end] for _, _, index, start, end in changes if start < end}


def _edit_block_list(text: str, key: Node, old: Node, items: Sequence[object]) -> str:
    gone, new = _compare(text, old, items)
    lines = [_delete_lines(text, (item.start, item.end)) for item in old.children]
    dash = text[lines[0][0] : old.children[0].start]
    edits = [lines[index] for index in gone]
    for index, added in new.items():
        at = lines[index - 1][1] if index else _line_end(text, key.end)
        edits.append((at, at, "".join(f"{dash}{item}{_newline_of(text)}" for item in added)))
    if not items:
        edits.append((_after_colon(text, key), _after_colon(text, key), " []"))
    return _apply(text, edits)


def _edit_flow_list(text: str, old: Node, items: Sequence[object]) -> str:
    gone, new = _compare(text, old, items)
    spans = [(item.start, item.end) for item in old.children]
    last_kept = max(set(range(len(spans))).difference(gone), default=-1)
    edits = _flow_removal(text, spans, gone)
    for index, added in new.items():
        # New items attach to one that stays, or failing that to the opening bracket.
        edits.append(_flow_insertion(old, spans[: last_kept + 1], index, ", ".join(added)))
    return _apply(text, edits)


def _flow_insertion(parent: Node, spans: Sequence[Span], index: int, new: str) -> Edit:
    if not spans:
        at = parent.start + 1 if parent.children else parent.end - 1
        return at, at, new
    if index < len(spans):
        return spans[index][0], spans[index][0], f"{new}, "
    return spans[-1][1], spans[-1][1], f", {new}"


def _flow_removal(text: str, spans: Sequence[Span], gone: Collection[int]) -> list[Edit]:
    """Remove items, each with the comma after it. A last item with none takes the one before it."""
    commas = [_comma_after(text, end) for _, end in spans]
    last_kept = max(set(range(len(spans))).difference(gone), default=-1)
    edits = []
    for index in gone:
        (start, end), comma = spans[index], commas[index]
        indent = text[_line_start(text, start) : start]
        if not indent.strip() and _REST_OF_LINE.match(text, end):
            edits.append(_delete_lines(text, (start, end)))
            if comma is not None and comma >= _line_end(text, end):
                edits.append((comma, comma + 1, ""))
            continue
        trailing = 0 <= last_kept < index
        edits.append((start - (trailing and indent.endswith(", ")), end, ""))
        if comma is not None:
            edits.append((comma, comma + 1 + (not trailing and text.startswith(", ", comma)), ""))
    if last_kept >= 0 and commas[-1] is None and (comma := commas[last_kept]) is not None:
        edits.append((comma, comma + 1, ""))
    return edits


def _comma_after(text: str, position: int) -> int | None:
    return found.end() - 1 if (found := _COMMA.match(text, position)) else None


def _removal(text: str, section: Node, keys: Sequence[str], heading: Node | None) -> list[Edit]:
    pairs = _named(section, keys[0])
    if not pairs:
        raise yaml.YAMLError("the key comes from an alias or a merge")
    if len(keys) > 1 and not (len(pairs) == 1 and _holds_only(text, section, *pairs[0], keys[1:])):
        return _removal(text, pairs[-1][1], keys[1:], pairs[-1][0])
    spans = _pair_spans(section)
    gone = [index for index, (key, _) in enumerate(section.pairs) if key.text == keys[0]]
    if section.flow:
        return _flow_removal(text, spans, gone)
    edits = [_delete_lines(text, spans[index]) for index in gone]
    if heading and len(gone) == len(spans):
        edits.append((_after_colon(text, heading), _after_colon(text, heading), " {}"))
    return edits


def _holds_only(text: str, parent: Node, heading: Node, section: Node, keys: Sequence[str]) -> bool:
    """Return whether the section holds only that key, written as `_assign_key` would have added the two."""
    if len(section.pairs) != 1 or section.flow != parent.flow:
        return False
    key, value = section.pairs[0]
    if key.text != keys[0] or text[heading.end : key.start].strip(" \r\n:{"):
        return False
    return len(keys) == 1 or _holds_only(text, section, key, value, keys[1:])


def _pair_spans(section: Node) -> list[Span]:
    return [(key.start, value.end) for key, value in section.pairs]


def _indent_step(text: str, root: Node) -> int:
    for key, value in root.pairs:
        if value.is_block and value.pairs:
            return _column(text, value.children[0].start) - _column(text, key.start)
    return 2


def _after_colon(text: str, key: Node) -> int:
    return found.end() if (found := _COLON.match(text, key.end)) else key.end


def _column(text: str, position: int) -> int:
    return position - _line_start(text, position)


def _line_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    return text.rfind("\r", start, position) + 1 or start


def _line_end(text: str, position: int) -> int:
    return found.end() if (found := _NEWLINE.search(text, position)) else len(text)


def _delete_lines(text: str, span: Span) -> Edit:
    """Return the edit that deletes every line which the span touches."""
    return _line_start(text, span[0]), _line_end(text, span[1]), ""


def _apply(text: str, edits: list[Edit]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]


_TOO_DEEP = msg("it is nested more than %(limit)s levels deep", limit=MAX_DEPTH)
_CAUSES = {
    "nesting depth": _TOO_DEEP,
    "mapping values": msg("a value holds a colon and needs quotes, or the line is indented too far"),
    "quoted scalar": msg("a quote is not closed, or holds a stray backslash"),
    "flow (?:sequence|mapping|node)": msg("a bracket is not closed, or a comma is missing"),
    "simple key": msg("a colon and a space are missing after the name"),
    "block (?:mapping|collection)|sequence entries": msg("the indentation or the quotes are uneven"),
    "single document": msg("a line of --- starts a second document"),
    "alias|anchor|constructor|tag": msg("a value that starts with *, & or ! needs quotes"),
}


class YamlError(Invalid):
    """`line` counts from 1. `problem` is a few words on the cause."""

    def __init__(self, line: int, problem: Message) -> None:
        super().__init__(
            msg(
                "Line %(line)s cannot be read (%(problem)s). Correct that line and try again.",
                line=line,
                problem=problem,
            ),
            line=line,
        )
        self.line = line
        self.problem = problem


def load(text: str) -> object:
    """Parse YAML 1.1, where the last of two equal keys wins. Raises `YamlError`."""
    if len(text) > MAX_CHARS:
        raise YamlError(1, msg("it is longer than %(limit)s characters", limit=f"{MAX_CHARS:,}"))
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, unprintable.start()) + 1
        raise YamlError(
            line, msg("it has an invisible character, %(name)s", name=f"U+{ord(unprintable[0]):04X}")
        )
    try:
        _check_size(text)
        return _construct(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise YamlError(line, _invisible_cause(text, line) or _plain_cause(problem)) from error


def repeated_key_line(text: str) -> int | None:
    """Return the first line that repeats a key of its mapping, in a text that `load` accepts."""
    lines, seen = [], set()
    waiting = [yaml.compose(text, _LOADER)]
    while waiting:
        if id(node := waiting.pop()) in seen:  # An alias.
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                waiting.append(value)
                if (name := (key.tag, str(key.value))) in keys:
                    lines.append(key.start_mark.line + 1)
                keys.add(name)
    return min(lines, default=None)


def set_key(text: str, keys: Sequence[str], value: object) -> str:
    """Set a key, adding missing sections. A list keeps the lines and comments of the items that stay."""
    data = load(text)
    if _same(_lookup(data, keys), value):
        return text
    return _edit(text, data, keys, value)


def delete_key(text: str, keys: Sequence[str]) -> str:
    """Delete a key.

    A section left empty goes too, or becomes `{}`: Hermes would lay a null over its defaults.
    """
    data = load(text)
    if _lookup(data, keys) is _ABSENT:
        return text
    return _edit(text, data, keys, _ABSENT)


def _plain_cause(problem: str) -> Message:
    """Say in the user's words what the parser found. Its own are English, and about tokens and scalars."""
    causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, problem))
    return next(causes, msg("a value that starts with a symbol may need quotes"))


def _invisible_cause(text: str, line: int) -> Message | None:
    """Name a cause of an error that the eye misses and the parser does not report, if there is one."""
    written = text.split("\n")[line - 1]
    if re.match(r" *\t", written):
        return msg("it is indented with a tab instead of spaces")
    if re.match(r"(?: *|[\w -]+:)[\xa0\u3000]", written):
        return msg("a no-break or full-width space stands for a plain one")
    return msg("a full-width colon stands for a plain one") if re.match(r"[\w -]+：", written) else None


def _check_size(text: str) -> None:
    """Measure the data with its aliases written out. The C parser crashes on deep nesting."""
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    values = 0
    for event in yaml.parse(text, _LOADER):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            deepest.append(len(opened))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            depth = deepest.pop()
            anchors[anchor] = (values - before, depth - len(opened))
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            if (event.tag or not event.style) and _ENDLESS_NUMBER.match(event.value):
                raise YamlError(line, msg("a number is too long"))
            size = 1 + len(event.value) // 100
            anchors[event.anchor] = (size, 0)
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise YamlError(line, msg("an alias refers to the value that holds it"))
            size, height = anchors.get(event.anchor, (1, 0))
            values += size
            deepest[-1] = max(deepest[-1], len(opened) + height)
        if deepest[-1] > MAX_DEPTH:
            raise YamlError(line, _TOO_DEEP)
        if values > MAX_VALUES:
            raise YamlError(line, msg("it has more than %(limit)s values", limit=f"{MAX_VALUES:,}"))


def _construct(text: str) -> object:
    loader = _LOADER(text)
    try:
        return loader.get_single_data()
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
        # PyYAML lets these through for values such as 2026-02-30. The node it was building is the last here.
        lines = [node.start_mark.line + 1 for node in loader.recursive_objects]
        raise YamlError(
            lines[-1] if lines else 1, msg("a value does not fit its type, such as a day that does not exist")
        ) from error
    finally:
        loader.dispose()


def _edit(text: str, data: object, keys: Sequence[str], value: object) -> str:
    expected = _changed(data, keys, value, 0)
    bom = _BOM if text.startswith(_BOM) else ""
    body = text.removeprefix(bom)
    newline = _newline_of(body)
    added = "" if not body or body.endswith(("\n", "\r")) else newline
    with suppress(yaml.YAMLError):
        if value is _ABSENT:
            edited = _remove_key(body + added, keys)
        else:
            edited = _assign_key(body + added, keys, value)
        # The final newline stays only where a `|` text would otherwise lose its own.
        for candidate in (bom + edited.removesuffix(added), bom + edited):
            with suppress(YamlError):
                if _same(_pruned(load(candidate), keys), _pruned(expected, keys)):
                    return candidate
    raise Invalid(
        msg(
            "“%(key)s” cannot be changed on its own, because of how the YAML is written (with anchors "
            "or merges, for instance). Change it in a text editor.",
            key=".".join(keys),
        )
    )


def _lookup(data: object, keys: Sequence[str]) -> object:
    if not keys or isinstance(keys, str):
        raise ValueError("keys must be a list of at least one key")
    for key in keys:
        data = data.get(key, _ABSENT) if isinstance(data, dict) else _ABSENT
    return data


def _changed(data: object, keys: Sequence[str], value: object, depth: int) -> object:
    """Return a copy of the data with the one change made."""
    if depth == len(keys):
        return value
    if not isinstance(data, dict | None):
        raise Invalid(
            msg(
                "“%(key)s” cannot be set, because a value or a list stands where its section should be. "
                "Correct the YAML in a text editor.",
                key=".".join(keys),
            )
        )
    section = dict(data or {})
    section[keys[depth]] = _changed(section.get(keys[depth]), keys, value, depth + 1)
    return {key: item for key, item in section.items() if item is not _ABSENT}


def _pruned(data: object, keys: Sequence[str]) -> object:
    """Drop the empty sections on the way to the key, which mean the same as missing ones."""
    if not isinstance(data, dict):
        return {} if data is None else data
    if len(keys) == 1 or not isinstance(data.get(keys[0]), dict):
        return data
    section = _pruned(data[keys[0]], keys[1:])
    rest = {key: item for key, item in data.items() if key != keys[0]}
    return rest | {keys[0]: section} if section else rest


def _same(one: object, other: object) -> bool:
    """Compare values so that `true` differs from `1`, and `.nan` equals itself."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(item, other[key]) for key, item in one.items())
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    return (type(one) is type(other) and one == other) or repr(one) == repr(other)
