"""Node labels as text, and the conventions that store them in formats with no field for them."""

import html.entities
import json
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from gibbsgraph.errors import InputError

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_SAVETXT_NUMBER = re.compile(r"[0-9]\.[0-9]{18}e\+0[0-9]")
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#x([0-9a-fA-F]{1,6})|([a-zA-Z0-9]+));")
_NODES_COMMENT = re.compile(r'[#%] nodes: (\[".*)')


def convert_labels(labels: Sequence[Any]) -> Sequence[Hashable]:
    """Return integers if every label is an integer, written plainly or as numpy.savetxt writes it."""
    if isinstance(labels, range):
        return labels
    if all(map(_INTEGER.fullmatch, labels)):
        return list(map(int, labels))
    if all(_SAVETXT_NUMBER.fullmatch(label) and float(label).is_integer() for label in labels):
        return [int(float(label)) for label in labels]
    return labels


def format_node_comments(labels: Sequence[str], marker: str) -> Iterator[str]:
    """Yield comment lines that list every node, in order."""
    for start in range(0, len(labels), 10):
        yield f"{marker} nodes: {json.dumps(labels[start : start + 10], ensure_ascii=False)}\n"


def parse_node_comments(comments: Iterable[str]) -> list[str]:
    """Return the labels that `format_node_comments` listed."""
    labels: list[str] = []
    for match in filter(None, map(_NODES_COMMENT.match, comments)):
        try:
            labels += map(str, json.loads(match[1]))
        except (ValueError, RecursionError):
            raise InputError(f"The comment {match[0][:60]!r} is not a JSON list of labels.") from None
    if len(set(labels)) < len(labels):
        raise InputError("The 'nodes:' comments list a node twice. Keep one.")
    return labels


def quote_with_entities(text: str, extra_characters: str = "") -> str:
    """Return `text` in quotes for GML and Pajek, which write special characters as in `&#34;`."""
    pattern = rf'["&\\\x00-\x1f{extra_characters}]'
    return '"' + re.sub(pattern, lambda match: f"&#{ord(match[0])};", text) + '"'


def decode_entities(text: str) -> str:
    """Decode the entities in `text`. html.unescape would also change plain text such as `a&copy`."""

    def decode_match(match: re.Match[str]) -> str:
        if match[3]:
            return html.entities.html5.get(match[3] + ";", match[0])
        code = int(match[1]) if match[1] else int(match[2], 16)
        return chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else match[0]

    return _ENTITY.sub(decode_match, text)
