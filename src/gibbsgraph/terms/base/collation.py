"""The order in which R sorts text in an English locale, which fixes the order of levels."""

import unicodedata
from typing import Any

_SYMBOL_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # all precede digits and letters
_ACCENT_ORDER = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
# Letters that Unicode does not decompose, as base letters and an overlay.
_DECOMPOSITIONS = str.maketrans(
    {"æ": "ae\u0338", "œ": "oe\u0338", "ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "ð": "d\u0338"}
)


def get_collation_key(text: str) -> Any:
    """Return a key that sorts by base letters, then by accents, then with lower case first.

    >>> sorted(["Polen", "Österreich", "oman", "<5", "10"], key=get_collation_key)
    ['<5', '10', 'oman', 'Österreich', 'Polen']
    """
    letters: list[int] = []
    accents: list[list[int]] = [[]]
    for character in unicodedata.normalize("NFD", text.casefold().translate(_DECOMPOSITIONS)):
        is_accent = unicodedata.combining(character)
        order = _ACCENT_ORDER if is_accent else _SYMBOL_ORDER
        rank = order.index(character) - len(order) if character in order else ord(character)
        if is_accent:
            accents[-1].append(rank)
        else:
            letters.append(rank)
            accents.append([])
    return letters, accents, text.swapcase()


def get_format_1_key(text: str) -> Any:
    """Return the key that orders the levels of a stored model that does not list them."""
    return text.casefold(), text.swapcase()
