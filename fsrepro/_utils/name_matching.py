"""Match user-supplied names to existing names, and format names for messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence


def normalize_name(name: str) -> str:
    """Case-fold `name` and remove its whitespace, underscores and non-trailing hyphens."""
    return re.sub(r"[\s_]|-(?=.)", "", unicodedata.normalize("NFKC", name).casefold())


def match_name(name: str, names: Iterable[str], kind: str = "column") -> str:
    """Return the exact or unique normalized match of `name` in `names`, or raise ValueError."""
    names = list(names)
    if name in names:
        return name
    matches = [other for other in names if normalize_name(other) == normalize_name(name)]
    if len(matches) == 1:
        return matches[0]
    raise ValueError(f"There is no {kind} {name!r}. {format_suggestion(name, names)}")


def match_names(arguments: Iterable[str], names: Sequence[str]) -> list[str]:
    """Match column names, splitting at commas each argument that is not itself in `names`."""
    normalized_names = {normalize_name(name) for name in names}
    parts = (
        part
        for text in arguments
        for part in ([text] if normalize_name(text) in normalized_names else text.split(","))
    )
    return list(dict.fromkeys(match_name(part.strip(), names) for part in parts))


def format_suggestion(name: object, names: Iterable[object]) -> str:
    """Return a sentence that suggests the closest match in `names`, or lists them if none is."""
    names = list(names)
    originals = {normalize_name(str(other)): other for other in names}
    if closest := difflib.get_close_matches(normalize_name(str(name)), originals, n=1, cutoff=0.5):
        return f"Did you mean {originals[closest[0]]!r}?"
    return f"Choose from {format_list(names, 20)}." if names else "There are none."


def format_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join the reprs of the first `max_items` items, and append the count of the remainder."""
    reprs = [repr(item) for item in items]
    suffix = f" and {len(reprs) - max_items:,} more" if len(reprs) > max_items else ""
    return ", ".join(reprs[:max_items]) + suffix
