"""Formatting helpers for the Markdown that notebooks generate."""

import re
from collections.abc import Iterable

# Minimum seed count for a notebook to report a confidence interval or a winner. A convention.
MIN_SEEDS = 10


def escape_markdown(text: object) -> str:
    """Escape user-supplied `text`, such as a column name, for Markdown, HTML and TeX."""
    normalized = " ".join(str(text).split())
    escaped = re.sub(r"[\\`*_\[\]<>&|~#]", lambda match: f"&#{ord(match[0])};", normalized)
    # Jupyter detects TeX delimiters after rendering, but only within one HTML element.
    return escaped.replace("$", "<span>&#36;</span>")


def format_code(text: object) -> str:
    """Format user-supplied `text` as escaped inline code."""
    return f"<code>{escape_markdown(text)}</code>"


def join_phrases(items: Iterable[str], conjunction: str = "and") -> str:
    """Join `items` as "a", "a and b" or "a, b and c"."""
    *leading, last = items
    return f"{', '.join(leading)} {conjunction} {last}" if leading else last


def describe_seed_shortage(seed_count: int) -> str:
    """Return the sentence that replaces a verdict if `seed_count < MIN_SEEDS`, and otherwise ""."""
    if seed_count >= MIN_SEEDS:
        return ""
    subject = "One seed is" if seed_count == 1 else f"{seed_count} seeds are"
    return f"{subject} too few for a verdict, which needs at least {MIN_SEEDS}."


def format_anchor(kind: str, name: str) -> str:
    """Format the heading of a saved "Figure" or "Table". JupyterLab links only to headings."""
    return f"###### {kind} {name}"


def format_link(notebook: str, kind: str, name: str) -> str:
    """Format the relative URL of the heading that `format_anchor` adds to `notebook`."""
    return f"{notebook}#{kind}-{name}"
