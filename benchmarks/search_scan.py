"""The right answers for the search benchmark: a plain scan that shares no code with the search."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from opencc import OpenCC


def scan(database: Path, queries: Iterable[str]) -> dict[str, set[int]]:
    """The ids of the messages that hold every term of each query."""
    tests = {query: [_test(term) for term in re.findall(r'"[^"]+"|\S+', query)] for query in queries}
    found: dict[str, set[int]] = {query: set() for query in tests}
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        for number, role, content, calls in db.execute("SELECT id, role, content, tool_calls FROM messages"):
            parts = [json.loads(content)["output"] if role == "tool" else content or ""]
            for call in json.loads(calls or "[]"):
                parts += [call["function"]["name"], *json.loads(call["function"]["arguments"]).values()]
            text = "\n".join(parts).lower()
            for query, terms in tests.items():
                if all(holds(text) for holds in terms):
                    found[query].add(number)
    return found


def _test(term: str) -> Callable[[str], bool]:
    term = term.strip('"').lower()
    if not term.isascii():
        spellings = {OpenCC(conversion).convert(term) for conversion in ("t2s", "s2tw")}
        return lambda text: any(spelling in text for spelling in spellings)
    first, *rest = term.rstrip("*").split()
    ending = "" if term.endswith("*") else "(?![a-z0-9])"
    pattern = re.compile("[^a-z0-9]+".join([f"{first}(?<![a-z0-9]{first})", *rest]) + ending)
    return lambda text: bool(pattern.search(text))
