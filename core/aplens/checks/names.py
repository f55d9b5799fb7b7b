"""Whether two class names are spellings of one word."""

import re
import unicodedata

# Pascal VOC's names, and COCO's for the same things.
_SYNONYMS = {"aeroplane": "airplane", "motorbike": "motorcycle", "sofa": "couch", "tvmonitor": "tv"}
_SEPARATORS = re.compile(r"""[\s_\-.,;:/'"`()\[\]]+""")


def plain_name(name: str) -> str:
    """Without case, accents, spacing and punctuation. In "A" and "a", or "1.5" and "15", they matter."""
    text = "".join(_words(name))
    if sum(map(str.isalpha, text)) < 2:
        return name.strip()
    return " ".join([_SYNONYMS.get(text, text), *re.findall(r"\d+", name)])


def is_slip(name: str, other: str) -> bool:
    """A plural, or one letter added, changed or swapped in a word long enough to be no code or number."""
    words, other_words = _words(name), _words(other)
    if len(words) != len(other_words):
        return False
    differing = [pair for pair in zip(words, other_words, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1 or not "".join(differing[0]).isalpha():
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < 4:
        return False
    same = next((k for k, letter in enumerate(short) if letter != long[k]), len(short))
    short, long = short[same:], long[same:]
    is_swapped = short[:2] == long[1::-1] and short[2:] == long[2:]
    return long == "es" + short or long[1:] in (short, short[1:]) or is_swapped


def _words(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name).casefold()
    # Accents, and characters that cannot be seen, such as a byte order mark.
    visible = "".join(c for c in letters if not "\u0300" <= c <= "\u036f" and unicodedata.category(c) != "Cf")
    return [word for word in _SEPARATORS.split(visible) if word]
