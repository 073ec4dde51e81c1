"""Detect duplicated rows, so that no split separates them.

Equal rows are not always duplicates: with a few discrete columns they occur by chance, and will
also occur in new data. So equal rows count as duplicates only where chance does not explain them.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import pdtrc

# A row is rare if its expected number of chance matches in the table is below this. A heuristic.
MAX_EXPECTED_MATCHES = 0.05
# Significance level of the Poisson test for an excess of repeated rare rows. A convention.
SIGNIFICANCE_LEVEL = 1e-3
# A row that makes up more of the table is a default record, such as all missing. A heuristic.
MAX_DUPLICATE_FRACTION = 0.2
# Distinct rows needed to detect a replicated table: 20 counts are all even with probability 1e-6.
MIN_DISTINCT_ROWS = 20
# The columns of a wider table are hashed into this many buckets, which bounds the memory use.
MAX_HASH_BUCKETS = 64


def group_copies(X: Any, y: Any, groups: Any = None) -> Any:
    """Return group labels that also keep duplicated rows together.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    groups : array of shape (n_samples,), optional

    Returns
    -------
    array of shape (n_samples,) or None
        `groups` itself, even if None, when no duplicate could cross a split. Otherwise integer
        codes, in which groups that share a duplicated row are merged.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 4))[[0, *range(50)]]
    >>> group_copies(X, X[:, 0] > 0)[:4].tolist()
    [0, 0, 1, 2]
    """
    feature_hashes = _hash_cells(X)
    n_rows = len(feature_hashes)
    codes = np.arange(n_rows) if groups is None else _encode_values(np.asarray(groups).ravel())
    # Repeats within one group cannot cross a split, and are no evidence about the other rows.
    if not _has_cross_group_repeat(feature_hashes.sum(axis=1), codes):
        return groups
    target_hashes = _hash_cells(pd.DataFrame(np.asarray(y))).sum(axis=1)
    record_hashes = np.column_stack([feature_hashes, target_hashes * _draw_multipliers(1, seed=1)])
    partitions = [
        codes,
        _label_rare_repeats(feature_hashes, codes),
        _label_rare_repeats(record_hashes, codes),
    ]
    if groups is None:
        partitions.append(_label_table_replicates(record_hashes))
    merged = _merge_partitions(partitions)
    # A few shared rows can chain most groups into one, which no split could then hold out.
    is_chained = np.bincount(merged).max() > max(n_rows / 2, int(np.bincount(codes).max()))
    return groups if merged.max() == codes.max() or is_chained else merged


def _hash_cells(X: Any) -> np.ndarray:
    """Return a uint64 hash of each row in each bucket. Equal rows have equal sums modulo 2**64."""
    n_rows, n_columns = np.shape(X)
    hashes = np.zeros((n_rows, min(n_columns, MAX_HASH_BUCKETS)), np.uint64, order="F")
    multipliers = _draw_multipliers(n_columns, seed=0)
    if sparse.issparse(X):
        cells = sparse.coo_array(X, copy=True)
        cells.sum_duplicates()
        cells.eliminate_zeros()
        values = pd.util.hash_array(_encode_values(cells.data) + 1) * multipliers[cells.col]
        np.add.at(hashes, (cells.row, cells.col % MAX_HASH_BUCKETS), values)
        return hashes
    columns = (
        (column for _, column in X.items()) if isinstance(X, pd.DataFrame) else np.asarray(X).T
    )
    for index, column in enumerate(columns):
        codes = _encode_values(column.astype(str) if column.dtype == object else column)
        hashes[:, index % MAX_HASH_BUCKETS] += pd.util.hash_array(codes + 1) * multipliers[index]
    return hashes


def _draw_multipliers(count: int, seed: int) -> np.ndarray:
    """Draw odd uint64 values, since multiplication by them is invertible modulo 2**64."""
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)


def _encode_values(values: Any) -> np.ndarray:
    """Return an integer code for each value, treating missing values as one more level."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def _has_cross_group_repeat(row_hashes: np.ndarray, group_codes: np.ndarray) -> bool:
    """Return whether any row hash occurs in more than one group."""
    pairs = pd.DataFrame({"hash": row_hashes, "group": group_codes}).drop_duplicates()
    return bool(pairs["hash"].duplicated().any())


def _label_rare_repeats(hashes: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Give equal rows a shared label unless chance explains them. Other labels are unique."""
    n_rows = len(hashes)
    row_codes, unique_labels = _encode_values(hashes.sum(axis=1)), np.arange(n_rows)
    distinct_rows = hashes[np.unique(row_codes, return_index=True)[1]]
    group_counts = pd.Series(group_codes).groupby(row_codes).nunique().to_numpy()
    row_counts = np.bincount(row_codes)
    # The expected number of matches of each distinct row if the columns were independent.
    expected_matches = np.full(len(distinct_rows), float(n_rows))
    for codes in map(_encode_values, distinct_rows.T):
        expected_matches *= np.bincount(codes, row_counts)[codes] / n_rows
    is_rare = expected_matches < MAX_EXPECTED_MATCHES
    is_rare &= row_counts <= max(2, MAX_DUPLICATE_FRACTION * n_rows)
    is_duplicate = is_rare & (group_counts > 1)
    if not is_duplicate.any():
        return unique_labels
    if pdtrc(is_duplicate.sum() - 1, expected_matches[is_rare].sum()) > SIGNIFICANCE_LEVEL:
        return unique_labels
    # Correlated columns also cause excess repeats, but then most rows have a near duplicate too.
    if _flag_near_duplicates(distinct_rows)[is_duplicate].mean() > 0.5:
        return unique_labels
    return np.where(is_duplicate[row_codes], n_rows + row_codes, unique_labels)


def _flag_near_duplicates(distinct_rows: np.ndarray) -> np.ndarray:
    """Return a mask of the distinct rows that are at Hamming distance 1 from another."""
    partial_hashes = distinct_rows.sum(axis=1, keepdims=True) - distinct_rows
    return np.any([pd.Index(keys).duplicated(keep=False) for keys in partial_hashes.T], axis=0)


def _label_table_replicates(hashes: np.ndarray) -> np.ndarray:
    """Label equal rows in sets of k, the greatest common divisor of the distinct rows' counts."""
    row_codes = _encode_values(hashes.sum(axis=1))
    counts = np.bincount(row_codes)
    n_replicates = np.gcd.reduce(counts) if len(counts) >= MIN_DISTINCT_ROWS else 1
    return np.argsort(np.argsort(row_codes, kind="stable")) // n_replicates


def _merge_partitions(partitions: list[np.ndarray]) -> np.ndarray:
    """Label the connected components of the rows that share a label in any of `partitions`."""
    n_rows = len(partitions[0])
    first_rows = [
        np.unique(codes, return_index=True)[1][codes] for codes in map(_encode_values, partitions)
    ]
    edges = np.tile(np.arange(n_rows), len(first_rows)), np.concatenate(first_rows)
    graph = sparse.coo_array((np.ones(len(edges[0])), edges), shape=(n_rows, n_rows))
    return connected_components(graph, directed=False)[1]
