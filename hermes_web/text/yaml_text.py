"""Reading YAML as Hermes does, and changing one key of it without touching any other byte."""

import re
from collections.abc import Sequence
from contextlib import suppress

import yaml

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.text import yaml_splice

MAX_CHARS = 1_000_000
MAX_DEPTH = 100
MAX_VALUES = 200_000

_BOM = "\ufeff"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML 1.1 reads 1:30 as a number in base 60, at a cost that grows with the square of its length.
_ENDLESS_NUMBER = re.compile(r"[-+]?[0-9_:.]{4000}")
_ABSENT = object()


class YamlError(Invalid):
    """`line` counts from 1. `problem` is a few words of English, mostly the parser's own."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(
            msg(
                "The YAML cannot be read at line %(line)s (%(problem)s). Correct that line and try again.",
                line=line,
                problem=problem,
            ),
            line=line,
        )
        self.line = line
        self.problem = problem


def load(text: str) -> object:
    """YAML 1.1, where the last of two equal keys wins. Raises `YamlError`."""
    if len(text) > MAX_CHARS:
        raise YamlError(1, f"longer than {MAX_CHARS:,} characters")
    if unprintable := yaml.reader.Reader.NON_PRINTABLE.search(text):
        line = text.count("\n", 0, unprintable.start()) + 1
        raise YamlError(line, f"the character U+{ord(unprintable[0]):04X} is not allowed")
    try:
        _check_size(text)
        return _construct(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise YamlError(line, _look_alike(text, line) or problem) from error


def set_key(text: str, keys: Sequence[str], value: object) -> str:
    """Missing sections are added. A list keeps the lines and comments of the items that stay."""
    data = load(text)
    if _same(_lookup(data, keys), value):
        return text
    return _edit(text, data, keys, value)


def delete_key(text: str, keys: Sequence[str]) -> str:
    """A section left with no keys goes too, or becomes `{}`: Hermes would lay a null over its defaults."""
    data = load(text)
    if _lookup(data, keys) is _ABSENT:
        return text
    return _edit(text, data, keys, _ABSENT)


def _look_alike(text: str, line: int) -> str:
    """A cause that the eye misses and the parser does not name."""
    written = text.split("\n")[line - 1]
    if re.match(r" *\t", written):
        return "indented with a tab instead of spaces"
    if re.match(r"(?: *|[\w -]+:)[\xa0\u3000]", written):
        return "a no-break or full-width space stands for a plain one"
    return "a full-width colon stands for a plain one" if re.match(r"[\w -]+：", written) else ""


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
                raise YamlError(line, "a number is too long")
            size = 1 + len(event.value) // 100
            anchors[event.anchor] = (size, 0)
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise YamlError(line, "an alias refers to the value that holds it")
            size, height = anchors.get(event.anchor, (1, 0))
            values += size
            deepest[-1] = max(deepest[-1], len(opened) + height)
        if deepest[-1] > MAX_DEPTH:
            raise YamlError(line, f"nested more than {MAX_DEPTH} levels deep")
        if values > MAX_VALUES:
            raise YamlError(line, f"more than {MAX_VALUES:,} values")


def _construct(text: str) -> object:
    loader = _LOADER(text)
    try:
        return loader.get_single_data()
    except (ValueError, LookupError, AttributeError, TypeError, OverflowError) as error:
        # PyYAML lets these through for values such as 2026-02-30. The node it was building is the last here.
        lines = [node.start_mark.line + 1 for node in loader.recursive_objects]
        raise YamlError(lines[-1] if lines else 1, f"a value does not fit its type: {error}") from error
    finally:
        loader.dispose()


def _edit(text: str, data: object, keys: Sequence[str], value: object) -> str:
    expected = _changed(data, keys, value, 0)
    bom = _BOM if text.startswith(_BOM) else ""
    body = text.removeprefix(bom)
    newline = yaml_splice.newline_of(body)
    added = "" if not body or body.endswith(("\n", "\r")) else newline
    with suppress(yaml.YAMLError):
        if value is _ABSENT:
            edited = yaml_splice.remove(body + added, keys)
        else:
            edited = yaml_splice.assign(body + added, keys, value)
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
    """A copy of the data with the one change made."""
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
    """Without the empty sections on the way to the key, which mean the same as missing ones."""
    if not isinstance(data, dict):
        return {} if data is None else data
    if len(keys) == 1 or not isinstance(data.get(keys[0]), dict):
        return data
    section = _pruned(data[keys[0]], keys[1:])
    rest = {key: item for key, item in data.items() if key != keys[0]}
    return rest | {keys[0]: section} if section else rest


def _same(one: object, other: object) -> bool:
    """Equality that tells `true` from `1`, and holds for `.nan`."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(item, other[key]) for key, item in one.items())
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    return (type(one) is type(other) and one == other) or repr(one) == repr(other)
