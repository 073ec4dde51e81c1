"""Solve principal submatrices of a Gram matrix by Cholesky factorisation, with error bounds.

The bounds are first-order perturbation bounds for a linear system (Higham 2002, chapters 7 and 10):
an error in the matrix is amplified by the reciprocal of its smallest eigenvalue. The matrix has a
unit diagonal, so that reciprocal is its condition number to within a factor of its size.
"""

from typing import NamedTuple

import numpy as np

from fsrepro.compiled import kernel

# LDA drops directions whose eigenvalue is below tol**2 = 1e-8, and these two thresholds bracket
# that value. A column whose pivot is below MIN_PIVOT is linearly dependent, a submatrix with no
# eigenvalue below MIN_EIGENVALUE has full rank, and any case in between is refitted.
MIN_PIVOT, MIN_EIGENVALUE = 1e-10, 1e-7
# Just above the ratio to the largest eigenvalue at which LDA drops a between-class direction.
MIN_BETWEEN_CLASS_RATIO = 1.2e-8
# A subset is refitted if a test row violates a linear dependency of the training columns by this
# much. It is a heuristic: the error bound would then leave some prediction undetermined.
MAX_DEPENDENCY_RESIDUAL = 1e-3
PANEL_WIDTH = 4  # columns per step of the blocked factorisation, whose loop is unrolled for 4

simd_kernel = kernel(error_model="numpy", fastmath={"reassoc", "contract"})


class GramSystem(NamedTuple):
    """The normal equations of one fold, scaled to a unit diagonal."""

    matrix: np.ndarray
    columns: np.ndarray
    """If ``matrix`` is empty, its off-diagonal entries are the inner products of these."""
    rhs: np.ndarray
    test: np.ndarray
    representatives: np.ndarray
    """For each column, the index of its first duplicate, or -1 if it has no effect."""
    entry_errors: np.ndarray
    """Error bound of each column's entries in the matrix."""
    eigenvalue_bounds: np.ndarray
    """The minimum over a subset's columns is a lower bound on its submatrix's eigenvalues."""


@simd_kernel
def _factorise_cholesky(L: np.ndarray, size: int, n_rhs: int, min_pivot: float) -> int:
    """Factorise ``L[:size]`` in place and forward-substitute the next ``n_rhs`` rows.

    The diagonal receives the reciprocals of the factor's diagonal. ``L`` needs ``PANEL_WIDTH``
    rows and columns of padding. Return the index of the first linearly dependent column, or
    ``size`` if there is none.
    """
    for s in range(0, size, PANEL_WIDTH):
        # Update the panel from the factorised columns, two rows at a time to save loads.
        for i in range(s, size + n_rhs if s else 0, 2):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = 0.0
            for p in range(s):
                a, b = L[i, p], L[i + 1, p]
                c0, c1, c2, c3 = L[s, p], L[s + 1, p], L[s + 2, p], L[s + 3, p]
                a0, a1, a2, a3 = a0 + a * c0, a1 + a * c1, a2 + a * c2, a3 + a * c3
                b0, b1, b2, b3 = b0 + b * c0, b1 + b * c1, b2 + b * c2, b3 + b * c3
            for offset in range(PANEL_WIDTH):
                L[i, s + offset] -= (a0, a1, a2, a3)[offset]
                L[i + 1, s + offset] -= (b0, b1, b2, b3)[offset]
        for j in range(s, min(s + PANEL_WIDTH, size)):
            for p in range(s, j):
                factor = L[j, p]
                for i in range(j, size + n_rhs):
                    L[i, j] -= L[i, p] * factor
            if not L[j, j] > min_pivot:
                return j
            L[j, j] = reciprocal = 1 / np.sqrt(L[j, j])
            for i in range(j + 1, size + n_rhs):
                L[i, j] *= reciprocal
    return size


@simd_kernel
def _bound_min_eigenvalue(L: np.ndarray, size: int, workspace: np.ndarray) -> float:
    """Bound the smallest eigenvalue below, within a factor ``size``, by 1 / trace(inverse)."""
    trace = 0.0
    for j in range(size):
        for i in range(j, size):
            total = 1.0 if i == j else 0.0
            for p in range(np.uint64(j), np.uint64(i)):
                total -= L[i, p] * workspace[p]
            workspace[i] = total * L[i, i]
            trace += workspace[i] ** 2
    return 1 / trace


@simd_kernel
def _add_predictions(
    L: np.ndarray, row: int, size: int, selected: np.ndarray, test: np.ndarray, out: np.ndarray
) -> float:
    """Back-substitute ``L[row]`` into weights w, add ``w @ test`` to ``out`` and return w @ w."""
    squared_norm = 0.0
    for i in range(size - 1, -1, -1):
        L[row, i] = weight = L[row, i] * L[i, i]
        squared_norm += weight**2
        for p in range(i):
            L[row, p] -= weight * L[i, p]
        j = selected[i]
        for n in range(len(out)):
            out[n] += weight * test[j, n]
    return squared_norm


@simd_kernel
def _add_sensitivities(
    L: np.ndarray, size: int, selected: np.ndarray, test: np.ndarray, out: np.ndarray
) -> None:
    """Add to ``out`` the squared norm of the submatrix's inverse times each test row."""
    solution, row = np.empty((size, len(out))), np.empty(len(out))
    for step in range(2 * size):
        is_forward = step < size
        i = step if is_forward else 2 * size - 1 - step
        for n in range(len(row)):
            row[n] = test[selected[i], n] if is_forward else solution[i, n]
        for p in range(0 if is_forward else i + 1, i if is_forward else size):
            factor = L[max(i, p), min(i, p)]
            for n in range(len(row)):
                row[n] -= factor * solution[p, n]
        for n in range(len(row)):
            solution[i, n] = row[n] * L[i, i]
            out[n] += 0.0 if is_forward else solution[i, n] ** 2


@simd_kernel
def _has_full_between_class_rank(
    L: np.ndarray, size: int, log_priors: np.ndarray, workspace: np.ndarray
) -> bool:
    """Return whether LDA keeps every between-class direction; collinear class means lose one."""
    n_classes = len(log_priors)
    # Form the smaller of the two Gram matrices of the means, which has no extra null space.
    transpose = size < n_classes
    means = np.empty((size, n_classes) if transpose else (n_classes, size))
    sqrt_priors = np.empty(n_classes)
    for k in range(n_classes):
        sqrt_priors[k] = np.exp(log_priors[k] / 2)
        for p in range(size):
            means[(p, k) if transpose else (k, p)] = sqrt_priors[k] * L[size + k, p]
    rank, sum_of_squares = len(means), 0.0
    scatter = np.zeros((rank + PANEL_WIDTH, rank + PANEL_WIDTH))
    for i in range(rank):
        for j in range(i + 1):
            total = 0.0
            for p in range(means.shape[1]):
                total += means[i, p] * means[j, p]
            scatter[i, j] = total
            sum_of_squares += total**2 * (1 + (j < i))
    frobenius_norm = np.sqrt(sum_of_squares)  # an upper bound on the eigenvalues
    # The weighted means sum to zero. A rank-one update removes that one null direction.
    for i in range(0 if transpose else rank):
        for j in range(i + 1):
            scatter[i, j] += frobenius_norm * sqrt_priors[i] * sqrt_priors[j]
    if _factorise_cholesky(scatter, rank, 0, 0.0) < rank:
        return False
    threshold = MIN_BETWEEN_CLASS_RATIO * frobenius_norm
    return _bound_min_eigenvalue(scatter, rank, workspace) > threshold


@simd_kernel
def solve_subsets(
    masks: np.ndarray,
    matrix: np.ndarray,
    columns: np.ndarray,
    rhs: np.ndarray,
    test: np.ndarray,
    representatives: np.ndarray,
    entry_errors: np.ndarray,
    eigenvalue_bounds: np.ndarray,
    intercepts: np.ndarray,
    quadratic_factor: float,
    max_size: int,
    refinement_threshold: float,
    drops_dependent: bool,
    bound_per_row: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Solve the ``GramSystem`` of each mask and evaluate the solution on the test rows.

    Return the outputs (NaN if a refit is required), their error bounds per unit relative error
    in the weights, each mask's largest entry error, and a lower bound on its smallest eigenvalue.
    ``bound_per_row`` gives tighter, costlier error bounds. They already include the conditioning,
    so the eigenvalue bound is then returned as 1.
    """
    (n_rhs, n_columns), n_rows, n_masks = rhs.shape, test.shape[1], len(masks)
    values, errors = np.empty((n_masks, n_rhs, n_rows)), np.zeros((n_masks, 1, n_rows))
    max_errors, min_eigenvalues = np.full(n_masks, np.nan), np.ones(n_masks)
    selected, last_mask = np.empty(n_columns, np.uint64), np.full(n_columns, -1)
    workspace, row_sums = np.empty(n_columns + n_rhs), np.empty(n_rows)
    L = np.empty((0, 0))
    for m in range(n_masks):
        size, error, eigenvalue = 0, 0.0, 1.0
        for j in range(n_columns):
            if masks[m, j] and representatives[j] >= 0 and last_mask[representatives[j]] != m:
                last_mask[representatives[j]], selected[size] = m, representatives[j]
                size += 1
                error = max(error, entry_errors[j])
                eigenvalue = min(eigenvalue, eigenvalue_bounds[j])
        size *= size <= max_size and error < np.inf
        if L.shape[1] < size + PANEL_WIDTH:
            L = np.zeros((size + n_rhs + PANEL_WIDTH, size + PANEL_WIDTH))
        while size:
            for i in range(size):
                column = selected[i]
                for j in range(i if len(matrix) else 0):
                    L[i, j] = matrix[column, selected[j]]
                for j in range(0 if len(matrix) else i):
                    total = 0.0
                    for n in range(columns.shape[1]):
                        total += columns[column, n] * columns[selected[j], n]
                    L[i, j] = total
                L[i, i] = 1.0
                for k in range(n_rhs):
                    L[size + k, i] = rhs[k, column]
            dependent = _factorise_cholesky(L, size, n_rhs, MIN_PIVOT)
            if dependent == size:
                break
            if not drops_dependent:
                size = 0
                break
            # Dropping the column changes the outputs only by the residual of its linear dependency
            # on the test rows and the class means, so that residual enters the error bound.
            column = selected[dependent]
            for n in range(n_rows):
                row_sums[n] = -test[column, n]
            _add_predictions(L, dependent, dependent, selected, test, row_sums)
            for n in range(n_rows):
                error = max(error, abs(row_sums[n]))
            for k in range(n_rhs):
                total = rhs[k, column]
                for i in range(dependent):
                    total -= L[dependent, i] * rhs[k, selected[i]]
                error = max(error, abs(total))
            size = (size - 1) * (error < MAX_DEPENDENCY_RESIDUAL)
            for i in range(dependent, size):
                selected[i] = selected[i + 1]

        if size and not eigenvalue > refinement_threshold:
            eigenvalue = max(eigenvalue, _bound_min_eigenvalue(L, size, workspace))
        # A first-order bound holds only if the perturbation is small relative to the eigenvalue.
        is_solved = size > 0 and eigenvalue > MIN_EIGENVALUE and error < eigenvalue / 2
        if is_solved and quadratic_factor:
            is_solved = _has_full_between_class_rank(L, size, intercepts, workspace)
        if not is_solved:
            values[m] = np.nan
            continue
        max_errors[m], min_eigenvalues[m] = error, 1.0 if bound_per_row else eigenvalue
        max_squared_norm = max_quadratic = 0.0
        for k in range(n_rhs):
            quadratic = 0.0  # the quadratic form rhs @ inverse @ rhs
            for i in range(size):
                quadratic += L[size + k, i] ** 2
            for n in range(n_rows):
                values[m, k, n] = intercepts[k] - quadratic_factor * quadratic
            squared_norm = _add_predictions(L, size + k, size, selected, test, values[m, k])
            max_squared_norm = max(max_squared_norm, squared_norm)
            max_quadratic = max(max_quadratic, quadratic, max_squared_norm * bound_per_row)
        # By Cauchy-Schwarz, an output's error is at most the weights' error times the row's norm.
        for n in range(n_rows):
            row_sums[n] = 1.0 + quadratic_factor * size * max_quadratic
        for i in range(size):
            column = selected[i]
            for n in range(n_rows):
                row_sums[n] += test[column, n] ** 2
        if bound_per_row:
            _add_sensitivities(L, size, selected, test, row_sums)
        scale = np.sqrt(size) * (1 + np.sqrt(max_squared_norm))
        for n in range(n_rows):
            errors[m, 0, n] = scale * np.sqrt(row_sums[n])
    return values, errors, max_errors, min_eigenvalues
