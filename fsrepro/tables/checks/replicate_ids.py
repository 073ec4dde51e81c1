"""Detect replicates by the stem that their IDs share, such as 307 in 307_1 and 307_2."""

import re
import string
from collections.abc import Iterator

import numpy as np
import pandas as pd

from fsrepro.tables.checks.similarity import RowSimilarity
from fsrepro.tables.column_types import LOW_CARDINALITY

# All are heuristics.
MIN_STEMS = 4  # fewer are more likely arms or sites, as in ctrl_1 and case_1
MAX_VISITS = 10  # without other evidence, a stem with more rows may be a site
MAX_TOKENS = 8  # a value with more is a sentence or a hash
_STEM_AND_VISIT = re.compile(r"^(.+)[-_/. ][^\W\d]*\d?\d$")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")


def find_replicate_stems(ids: pd.Series, similarity: RowSimilarity) -> pd.Series | None:
    """Return each ID's stem, if rows that share a stem could leak the target."""
    candidates = [
        stems
        for stems in _iter_stem_candidates(ids)
        if stems.nunique() > similarity.n_classes and similarity.can_leak_target(stems)
    ]
    # The coarsest that leaves enough groups also keeps the finer groups intact.
    return min(candidates, key=lambda s: (s.nunique() < LOW_CARDINALITY, s.nunique()), default=None)


def strip_visit_suffix(ids: pd.Series) -> pd.Series | None:
    """Return the P001 of IDs such as P001-1 and P001-2, whether or not their rows are similar."""
    if not all(map(_STEM_AND_VISIT.search, ids.tolist())):
        return None
    stems = ids.str.extract(_STEM_AND_VISIT)[0].rename(ids.name).astype(object)
    min_count = max(LOW_CARDINALITY, len(ids) / MAX_VISITS)
    return stems if min_count <= stems.nunique() < ids.nunique() else None


def _iter_stem_candidates(ids: pd.Series) -> Iterator[pd.Series]:
    """Yield each distinct grouping that results from removing a replicate marker from the IDs."""
    # Each distinct ID is cut once, at the token boundaries of its mask (a00 for P17).
    codes, unique = pd.factorize(ids.to_numpy())
    texts = unique.tolist()
    mask_codes, masks = pd.factorize(np.array(_mask_characters(texts), dtype=object))
    mask_spans = [[token.span() for token in _TOKEN.finditer(mask)] for mask in masks]
    token_count = max(map(len, mask_spans))
    has_marker = [
        "0" in mask or any(end - start == 1 for start, end in spans)
        for mask, spans in zip(masks, mask_spans, strict=True)
    ]
    marked_fraction = np.mean(np.array(has_marker)[mask_codes[codes]])
    if token_count > MAX_TOKENS or not all(mask_spans) or marked_fraction < 0.5:
        return  # these are names, not structured IDs
    spans = [mask_spans[code] for code in mask_codes.tolist()]
    seen = set()
    for truncated in _iter_truncations(texts, spans, token_count):
        stem_codes, stems = pd.factorize(np.array(truncated, dtype=object))
        if MIN_STEMS <= len(stems) < len(texts) and stem_codes.tobytes() not in seen:
            seen.add(stem_codes.tobytes())
            row_codes = stem_codes[codes]
            if np.mean(np.bincount(row_codes)[row_codes] > 1) > 0.5:
                yield pd.Series(stems[row_codes], index=ids.index, name=ids.name, dtype=object)


def _mask_characters(texts: list[str]) -> list[str]:
    """Replace each digit with 0 and each letter with a."""
    joined = "\n".join(texts)  # no cell contains a line break
    classes = {c: "0" if c.isdecimal() else "a" for c in set(joined) if _TOKEN.match(c)}
    return joined.translate(str.maketrans(classes)).split("\n")  # type: ignore[arg-type]


def _iter_truncations(
    texts: list[str], spans: list[list[tuple[int, int]]], token_count: int
) -> Iterator[list[str]]:
    """Yield `texts` without their last tokens, first tokens, one inner token, or last digits."""

    def iter_ids() -> Iterator[tuple[str, list[tuple[int, int]]]]:
        return zip(texts, spans, strict=True)

    # If every ID is one prefix and a number, neither token can be a stem.
    prefix = texts[0].rstrip(string.digits)
    is_serial = token_count == 2 and all(t.rstrip(string.digits) == prefix != t for t in texts)
    cut_sizes = range(1, 1 if is_serial else token_count)
    for k in cut_sizes:
        yield [text[: s[max(0, len(s) - k - 1)][1]] for text, s in iter_ids()]
    for k in cut_sizes:
        # Count from the left too, as the first replicate may have no marker: 307, 307.1, 307.2.
        yield [text[: s[:k][-1][1]] for text, s in iter_ids()]
        yield [text[s[k][0] :] if len(s) > k else text for text, s in iter_ids()]
        yield [" ".join([text[i:j] for i, j in s[:k] + s[k + 1 :]]) for text, s in iter_ids()]
    for digits in (1, 2, 3):  # 30701 to 30715, unless the numbers are simply consecutive
        suffixes = {text[-digits - 1 :] for text in texts}
        is_decimal = all(len(suffix) > digits and suffix.isdecimal() for suffix in suffixes)
        if is_decimal and max(int(suffix[1:]) for suffix in suffixes) < 10**digits - 1:
            yield [text[:-digits] for text in texts]
