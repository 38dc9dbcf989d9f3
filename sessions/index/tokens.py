"""Turning texts and queries into the tokens of the index.

SQLite's `ascii` tokenizer splits at ASCII spaces and punctuation, and the rest is done here. A run in a
script without spaces becomes overlapping pairs and then its last character, so any part of it is a phrase
of pairs, and any one character starts a token. Each symbol in a text adds one token, without its place.
"""

import re
import string
from collections.abc import Iterable
from operator import add

from hermes_web.text.fold import UNSPACED, Kind, fold, kind
from hermes_web.text.query import All, Either, Node, Not, Term

# No word can hold this character, since it is a symbol. Alone, it is a token of every text.
_MARK = "¦"
_EVERYTHING = f'"{_MARK}"'
_RUN = re.compile(f"([{UNSPACED}]+)")
_NEITHER_ASCII_NOR_HAN = re.compile("[^\0-\x7f\u4e00-\u9fa5]")


def tokenize(text: str) -> str:
    folded = fold(text)
    words, symbols = _separate(folded)
    return f"{words} {_MARK} {' '.join(_symbol_tokens(symbols))}"


def expression(node: Node, *, generous: bool = True) -> str | None:
    """An FTS5 query for every text that the node holds for; None if there can be none.

    Where `is_exact` is false it also finds some others. With `generous` off it errs the other way.
    """
    if isinstance(node, Term):
        return _term(node) if generous or is_exact(node) else None
    if isinstance(node, Either):
        return _any_of(expression(part, generous=generous) for part in node.parts)
    parts = node.parts if isinstance(node, All) else (node,)
    wanted = [expression(part, generous=generous) for part in parts if not isinstance(part, Not)]
    if None in wanted:
        return None
    unwanted = _any_of(expression(p.part, generous=not generous) for p in parts if isinstance(p, Not))
    every = " AND ".join(f"({part})" for part in wanted) or _EVERYTHING
    return f"({every}) NOT ({unwanted})" if unwanted else every


def is_exact(node: Node) -> bool:
    """Whether the index alone can answer. It cannot tell where in a text a symbol stands."""
    if isinstance(node, Term):
        return len(node.text) == 1 or all(kind(char) is not Kind.SYMBOL for char in node.text)
    return is_exact(node.part) if isinstance(node, Not) else all(map(is_exact, node.parts))


def _any_of(choices: Iterable[str | None]) -> str | None:
    return " OR ".join(f"({choice})" for choice in choices if choice) or None


def _term(term: Term) -> str:
    words, symbols = _separate(term.text)
    tokens = re.findall("[0-9a-z\x80-\U0010ffff]+", words)
    last = kind(term.text[-1])
    prefix = term.prefix and last is Kind.WORD
    if last is Kind.UNSPACED:
        # In the text, the run may go on past the end of the term.
        prefix = len(term.text) == 1 or kind(term.text[-2]) is not Kind.UNSPACED
        tokens = tokens if prefix else tokens[:-1]
    phrase = [f'"{" ".join(tokens)}"{"*" if prefix else ""}'] if tokens else []
    return " AND ".join(phrase + [f'"{token}"' for token in _symbol_tokens(symbols)])


def _separate(folded: str) -> tuple[str, list[str]]:
    """The words as the tokenizer needs them, and the symbols."""
    symbols = [char for char in string.punctuation if char in folded]
    if folded.isascii():
        return folded, symbols
    for char in set(_NEITHER_ASCII_NOR_HAN.findall(folded)):
        if kind(char) in (Kind.SYMBOL, Kind.SPACE):
            folded = folded.replace(char, " ")
            symbols += [char] if kind(char) is Kind.SYMBOL else []
    pieces = _RUN.split(folded)
    pieces[1::2] = [" ".join(map(add, run, run[1:] + " ")) for run in pieces[1::2]]
    return " ".join(pieces), symbols


def _symbol_tokens(symbols: Iterable[str]) -> list[str]:
    return [f"{_MARK}{ord(char):x}" for char in symbols]
