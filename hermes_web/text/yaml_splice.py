"""The text edits that set or remove one YAML key. `yaml_text` checks each result by parsing it.

Every text here is empty or ends in a newline, and has no byte-order mark.
"""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

import yaml

from hermes_web.text.yaml_nodes import Node, outline, written

Span = tuple[int, int]
Edit = tuple[int, int, str]

_NEWLINE = re.compile(r"\r\n|\n|\r")
_COLON = re.compile(r"\s*:?")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*)*+,")
_REST_OF_LINE = re.compile(r" *,? *[#\r\n]")
_DASH = re.compile(r" *- +")
_HEADER_COMMENT = re.compile(r"[^#\r\n]*?( +#[^\r\n]*)")


def newline_of(text: str) -> str:
    return found[0] if (found := _NEWLINE.search(text)) else "\n"


def assign(text: str, keys: Sequence[str], value: object) -> str:
    root = outline(text)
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


def remove(text: str, keys: Sequence[str]) -> str:
    root = outline(text)
    return _apply(text, _removal(text, root, keys, None)) if root else text


def _named(section: Node, name: str) -> list[tuple[Node, Node]]:
    return [(key, value) for key, value in section.pairs if key.text == name]


def _nested(keys: Sequence[str], value: object) -> object:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _addition(text: str, section: Node, keys: Sequence[str], value: object, step: int) -> Edit:
    if section.flow:
        pair = written(_nested(keys, value))[1:-1]
        return _flow_insertion(section, _pair_spans(section), len(section.pairs), pair)
    last = section.pairs[-1][0]
    # Lines added after a `|` text could change how it ends.
    at = _line_start(text, last.start) if section.ends_in_block_text else _line_end(text, section.end)
    return at, at, _block_lines(text, keys, value, _column(text, last.start), step)


def _block_lines(text: str, keys: Sequence[str], value: object, column: int, step: int) -> str:
    newline = newline_of(text)
    lines = (f"{' ' * (column + depth * step)}{written(key)}:" for depth, key in enumerate(keys))
    return f"{newline.join(lines)} {written(value)}{newline}"


def _replace(text: str, key: Node, old: Node, value: object) -> str:
    if old.kind == "list" and old.children and isinstance(value, list | tuple):
        if old.flow:
            return _edit_flow_list(text, old, value)
        if all(_DASH.fullmatch(text, _line_start(text, item.start), item.start) for item in old.children):
            return _edit_block_list(text, key, old, value)
    new = written(value, quote=old.style if old.style in ("'", '"') else "")
    colon = _after_colon(text, key)
    if old.is_block:
        return _apply(text, [(colon, colon, f" {new}"), _lines(text, (old.start, old.end))])
    if old.ends_in_block_text and (comment := _HEADER_COMMENT.match(text, old.start)):
        new += comment[1]
    return _apply(text, [(old.start, old.end, f" {new}" if old.start == colon else new)])


def _compare(text: str, old: Node, items: Sequence[object]) -> tuple[list[int], dict[int, list[str]]]:
    """The indexes of the items that go, and the new items by the index that they go before."""
    before = [
        written(item.text) if item.text is not None else text[item.start : item.end] for item in old.children
    ]
    after = [written(item) for item in items]
    changes = [
        change for change in SequenceMatcher(None, before, after).get_opcodes() if change[0] != "equal"
    ]
    gone = [index for _, start, end, _, _ in changes for index in range(start, end)]
    return gone, {index: after[start:end] for _, _, index, start, end in changes if start < end}


def _edit_block_list(text: str, key: Node, old: Node, items: Sequence[object]) -> str:
    gone, new = _compare(text, old, items)
    lines = [_lines(text, (item.start, item.end)) for item in old.children]
    dash = text[lines[0][0] : old.children[0].start]
    edits = [lines[index] for index in gone]
    for index, added in new.items():
        at = lines[index - 1][1] if index else _line_end(text, key.end)
        edits.append((at, at, "".join(f"{dash}{item}{newline_of(text)}" for item in added)))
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
    """Each item goes with the comma after it; a last item with none takes the one before it."""
    commas = [_comma_after(text, end) for _, end in spans]
    last_kept = max(set(range(len(spans))).difference(gone), default=-1)
    edits = []
    for index in gone:
        (start, end), comma = spans[index], commas[index]
        indent = text[_line_start(text, start) : start]
        if not indent.strip() and _REST_OF_LINE.match(text, end):
            edits.append(_lines(text, (start, end)))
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
    if len(keys) > 1 and not (len(pairs) == 1 and _goes_too(text, section, *pairs[0], keys[1:])):
        return _removal(text, pairs[-1][1], keys[1:], pairs[-1][0])
    spans = _pair_spans(section)
    gone = [index for index, (key, _) in enumerate(section.pairs) if key.text == keys[0]]
    if section.flow:
        return _flow_removal(text, spans, gone)
    edits = [_lines(text, spans[index]) for index in gone]
    if heading and len(gone) == len(spans):
        edits.append((_after_colon(text, heading), _after_colon(text, heading), " {}"))
    return edits


def _goes_too(text: str, parent: Node, heading: Node, section: Node, keys: Sequence[str]) -> bool:
    """Whether the section holds only that key, written as `assign` would have added the two."""
    if len(section.pairs) != 1 or section.flow != parent.flow:
        return False
    key, value = section.pairs[0]
    if key.text != keys[0] or text[heading.end : key.start].strip(" \r\n:{"):
        return False
    return len(keys) == 1 or _goes_too(text, section, key, value, keys[1:])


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


def _lines(text: str, span: Span) -> Edit:
    """The edit that deletes every line which the span touches."""
    return _line_start(text, span[0]), _line_end(text, span[1]), ""


def _apply(text: str, edits: list[Edit]) -> str:
    pieces, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], new]
        position = end
    return "".join(pieces) + text[position:]
