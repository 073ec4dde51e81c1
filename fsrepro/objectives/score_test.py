"""The score test (Rao, 1948) for adding a group of columns to a fitted model."""

import numpy as np

from fsrepro.compiled import kernel

# The Hessian is computed in single precision, which doubles its speed and suffices to rank groups.
# A column is collinear, and adds nothing, if its Cholesky pivot is below this fraction of its
# Hessian diagonal. An allowance for that rounding error.
COLLINEARITY_TOLERANCE = 1e-5
# The rows in one matrix product, whose operands then fit in the L2 cache.
ROWS_PER_BLOCK = 512


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def compute_score_tests(
    X: np.ndarray,
    active: np.ndarray,
    curvature: np.ndarray,
    penalties: np.ndarray,
    gradient: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's predicted decrease in the objective, and its log Occam factor.

    ``X`` is (n_columns, n_rows), and group g is ``X[starts[g]:stops[g]]``. ``gradient`` has shape
    (n_columns, n_outputs). All outputs share one ``curvature`` value for each row of the data.
    """
    size, max_width, n_candidates = len(active), 0, 0
    for g in range(len(starts)):
        max_width, n_candidates = (
            max(max_width, stops[g] - starts[g]),
            n_candidates + stops[g] - starts[g],
        )
    # Each row has a column's products with the active columns, then with those of its own group.
    hessian = np.zeros((size + n_candidates, size + max_width))
    _accumulate_hessian(X, active, curvature, starts, stops, hessian)
    # The Hessian's Cholesky factor has rows for the active columns, then for one group.
    L = np.zeros((size + max_width, size + max_width))
    for i in range(size):
        _fill_cholesky_row(L, i, hessian[i], penalties[active[i]])

    decreases, log_occam_factors = np.zeros(len(starts)), np.zeros(len(starts))
    solved, first = np.empty(max_width), size
    for g in range(len(starts)):
        start, width = starts[g], stops[g] - starts[g]
        for i in range(width):
            _fill_cholesky_row(L, size + i, hessian[first + i], penalties[start + i])
            inverse = L[size + i, size + i]
            if penalties[start + i] > 0 and inverse > 0:
                log_occam_factors[g] -= (
                    0.5 * gradient.shape[1] * np.log(penalties[start + i] * inverse**2)
                )
        for k in range(gradient.shape[1]):
            for i in range(width):
                total = gradient[start + i, k]
                for j in range(i):
                    total -= L[size + i, size + j] * solved[j]
                solved[i] = total * L[size + i, size + i]
                decreases[g] += 0.5 * solved[i] ** 2
        first += width
    return decreases, log_occam_factors


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def _accumulate_hessian(
    X: np.ndarray,
    active: np.ndarray,
    curvature: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Add the products of the active columns and the groups to ``hessian``, block by block."""
    size, n_rows = len(active), X.shape[1]
    columns, group_starts = np.empty(len(hessian), np.int64), np.empty(len(hessian), np.int64)
    for i in range(size):
        columns[i] = active[i]
    count = size
    for g in range(len(starts)):
        for column in range(starts[g], stops[g]):
            columns[count], group_starts[count] = column, count - (column - starts[g])
            count += 1
    buffer = np.empty(count * min(n_rows, ROWS_PER_BLOCK), np.float32)
    for first in range(0, n_rows, ROWS_PER_BLOCK):
        length = min(ROWS_PER_BLOCK, n_rows - first)
        block, roots = buffer[: count * length].reshape(count, length), np.empty(length)
        for n in range(length):
            roots[n] = np.sqrt(curvature[first + n])
        for i in range(count):
            source, row = X[columns[i], first:], block[i]
            for n in range(length):
                row[n] = source[n] * roots[n]
            for j in range(group_starts[i] if i >= size else i + 1, i + 1):
                total, other = np.float32(0), block[j]
                for n in range(length):
                    total += row[n] * other[n]
                hessian[i, size + j - group_starts[i]] += total
        products = block @ block[:size].T
        for i in range(count):
            for j in range(size):
                hessian[i, j] += products[i, j]


@kernel(error_model="numpy", fastmath={"reassoc", "contract"})
def _fill_cholesky_row(L: np.ndarray, i: int, hessian_row: np.ndarray, penalty: float) -> None:
    """Fill row ``i`` of a Cholesky factor whose diagonal is stored inverted."""
    pivot = diagonal = hessian_row[i] + penalty
    for j in range(i):
        total = hessian_row[j]
        for p in range(j):
            total -= L[i, p] * L[j, p]
        L[i, j] = total * L[j, j]
        pivot -= L[i, j] ** 2
    L[i, i] = 1 / np.sqrt(pivot) if pivot > COLLINEARITY_TOLERANCE * diagonal else 0.0
