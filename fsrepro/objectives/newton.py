"""Newton's method for a weighted loss of linear predictions, plus a quadratic penalty.

The last axis of each array indexes the rows of the data: ``X`` is (n_columns, n_rows), and
predictions and targets are (n_outputs, n_rows). The compiled losses are in this file because
numba's cache does not detect a change in another. Explicit loops compile much faster than array
expressions.
"""

import numpy as np

from fsrepro.compiled import kernel

# Limits on the steps of a fit and on the halvings of a line search. Conventional values.
MAX_STEPS, MAX_HALVINGS = 100, 40
# A fit needs about 10 Hessians. The limit ends fits that have no finite optimum.
MAX_HESSIANS = 30
# Armijo condition: the required fraction of the predicted decrease. The conventional value.
SUFFICIENT_DECREASE = 1e-4
# The relative error of a computed loss. A smaller increase does not shorten a step.
LOSS_ROUNDING = 1e-10
# The fraction of the Hessian's diagonal that is added to it, so that duplicate columns can be
# factorised. It changes the steps but not the optimum. Heuristic.
DAMPING = 1e-10
# A step that changes a prediction by more than this changes the curvature too much to reuse the
# Hessian. Heuristic.
MAX_CHANGE_FOR_REUSE = 3.0
# Cost model: a Hessian takes about as long as one step (two passes over the columns) for every 6
# coefficients.
COEFFICIENTS_PER_STEP = 6
# Exponents are capped here, since exp(-40) is below the machine epsilon.
MAX_EXPONENT = 40.0

# The branches of `evaluate_loss`, keyed by `Family.kernel_loss`.
LOSS_CODES = {"squared_error": 0, "logistic": 1, "softmax": 2}
SQUARED_ERROR, LOGISTIC, SOFTMAX = LOSS_CODES.values()

vectorised_kernel = kernel(error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@kernel(fastmath={"contract"})
def _compute_negative_exp(x: float) -> float:
    """Compute exp(-x) for x >= 0, to 13 digits. Unlike the C library's exp, it vectorises."""
    # The Taylor series of exp(-x / 2**8), squared eight times.
    r = (x if x < MAX_EXPONENT else MAX_EXPONENT) * (-1 / 256)
    value = 1.0
    for order in range(9, 0, -1):
        value = 1.0 + value * (r * (1 / order))
    for _ in range(8):
        value *= value
    return value


@kernel(error_model="numpy", fastmath={"contract"})
def _compute_log1p(x: float) -> float:
    """Compute log(1 + x) for x in [0, 1], to 11 digits, by the series of 2 atanh(x / (2 + x))."""
    z, series = x / (2 + x), 0.0
    for power in range(19, 0, -2):
        series = series * (z * z) + 1 / power
    return 2 * z * series


@vectorised_kernel
def evaluate_loss(
    loss: int,
    predictions: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    derivatives: np.ndarray,
) -> float:
    """Return the weighted loss, and fill ``derivatives`` with three arrays like ``predictions``.

    They are the first derivatives, the second, and the factors whose negated products are the
    mixed second derivatives of two outputs.
    """
    (n_outputs, n_rows), total = predictions.shape, 0.0
    first, second, mixed = derivatives[0], derivatives[1], derivatives[2]
    if loss == SQUARED_ERROR:
        for k in range(n_outputs):
            for n in range(n_rows):
                error = predictions[k, n] - targets[k, n]
                first[k, n], second[k, n], mixed[k, n] = weights[n] * error, weights[n], 0.0
                total += 0.5 * weights[n] * error * error
    elif loss == LOGISTIC:
        for n in range(n_rows):
            logit, target, weight = predictions[0, n], targets[0, n], weights[n]
            # Use the less likely class, whose probability does not suffer from cancellation.
            odds = _compute_negative_exp(abs(logit))
            minor_mean, minor_target = odds / (1 + odds), 1 - target if logit > 0 else target
            first[0, n] = weight * (
                minor_target - minor_mean if logit > 0 else minor_mean - minor_target
            )
            second[0, n] = weight * minor_mean * (1 - minor_mean)
            total += weight * (_compute_log1p(odds) + minor_target * abs(logit))
    elif loss == SOFTMAX:
        max_logit, sums, roots = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
        for n in range(n_rows):
            max_logit[n], sums[n], roots[n] = predictions[0, n], 0.0, np.sqrt(weights[n])
        for k in range(n_outputs):
            for n in range(n_rows):
                max_logit[n] = (
                    predictions[k, n] if predictions[k, n] > max_logit[n] else max_logit[n]
                )
        for k in range(n_outputs):
            for n in range(n_rows):
                mixed[k, n] = _compute_negative_exp(max_logit[n] - predictions[k, n])
                sums[n] += mixed[k, n]
                total += weights[n] * targets[k, n] * (max_logit[n] - predictions[k, n])
        for n in range(n_rows):
            # The sum is at most the number of classes, so its 16th root is between 1 and 2.
            root = np.sqrt(np.sqrt(np.sqrt(np.sqrt(sums[n]))))
            total += weights[n] * 16 * _compute_log1p(root - 1)
            sums[n] = 1 / sums[n]
        for k in range(n_outputs):
            for n in range(n_rows):
                probability = mixed[k, n] * sums[n]
                first[k, n] = weights[n] * (probability - targets[k, n])
                second[k, n] = weights[n] * probability * (1 - probability)
                mixed[k, n] = roots[n] * probability
    else:
        raise ValueError("loss must be one of the values of LOSS_CODES.")
    return total


@vectorised_kernel
def _project_vector(
    X: np.ndarray, active: np.ndarray, size: int, v: np.ndarray, out: np.ndarray
) -> None:
    """Compute ``out[:size] = X[active[:size]] @ v``, four columns per pass."""
    for i in range(0, size, 4):
        i1, i2, i3 = min(i + 1, size - 1), min(i + 2, size - 1), min(i + 3, size - 1)
        j0, j1, j2, j3 = active[i], active[i1], active[i2], active[i3]
        s0 = s1 = s2 = s3 = 0.0
        for n in range(len(v)):
            s0 += X[j0, n] * v[n]
            s1 += X[j1, n] * v[n]
            s2 += X[j2, n] * v[n]
            s3 += X[j3, n] * v[n]
        out[i3], out[i2], out[i1], out[i] = s3, s2, s1, s0


@vectorised_kernel
def _compute_predictions(X: np.ndarray, active: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """Compute ``out = w @ X[active]``, four columns per pass. ``w`` is flattened by output."""
    size = len(active)
    for k in range(len(out)):
        for n in range(X.shape[1]):
            out[k, n] = 0.0
        for i in range(0, size, 4):
            i1, i2, i3 = min(i + 1, size - 1), min(i + 2, size - 1), min(i + 3, size - 1)
            j0, j1, j2, j3 = active[i], active[i1], active[i2], active[i3]
            w0, w1 = w[k * size + i], w[k * size + i1] * (i1 > i)
            w2, w3 = w[k * size + i2] * (i2 > i1), w[k * size + i3] * (i3 > i2)
            for n in range(X.shape[1]):
                out[k, n] += w0 * X[j0, n] + w1 * X[j1, n] + w2 * X[j2, n] + w3 * X[j3, n]


@vectorised_kernel
def _factorise_hessian(
    loss: int,
    X: np.ndarray,
    active: np.ndarray,
    derivatives: np.ndarray,
    penalties: np.ndarray,
    L: np.ndarray,
) -> None:
    """Fill the lower triangle of ``L`` with the Hessian's Cholesky factor, diagonal inverted."""
    size, second, mixed = len(active), derivatives[1], derivatives[2]
    weighted, products = np.empty(X.shape[1]), np.empty(size)
    for i in range(len(L)):
        for j in range(len(L)):
            L[i, j] = 0.0
    for k in range(len(second)):
        # Each row of softmax's blocks sums to 0, so the off-diagonal blocks give the diagonal one.
        for other in range(0 if loss == SOFTMAX else k, k if loss == SOFTMAX else k + 1):
            for i in range(size):
                column = active[i]
                if other == k:
                    for n in range(len(weighted)):
                        weighted[n] = X[column, n] * second[k, n]
                else:
                    for n in range(len(weighted)):
                        weighted[n] = X[column, n] * mixed[k, n] * mixed[other, n]
                _project_vector(X, active, i + 1, weighted, products)
                for j in range(i + 1):
                    L[k * size + i, k * size + j] += products[j]
                    if other != k:
                        L[other * size + i, other * size + j] += products[j]
                        L[k * size + i, other * size + j] = -products[j]
                        L[k * size + j, other * size + i] = -products[j]
    for j in range(len(L)):
        pivot = diagonal = (L[j, j] + penalties[j]) * (1 + DAMPING)
        for p in range(j):
            pivot -= L[j, p] * L[j, p]
        # A column of zeros with no penalty keeps its coefficient.
        L[j, j] = inverse = 1 / np.sqrt(max(pivot, DAMPING * diagonal)) if diagonal > 0 else 0.0
        for i in range(j + 1, len(L)):
            total = L[i, j]
            for p in range(j):
                total -= L[i, p] * L[j, p]
            L[i, j] = total * inverse


@vectorised_kernel
def _solve_cholesky(L: np.ndarray, x: np.ndarray) -> float:
    """Replace the gradient ``x`` by the Newton step, and return the squared Newton decrement."""
    product = 0.0
    for i in range(len(x)):
        total = x[i]
        for p in range(i):
            total -= L[i, p] * x[p]
        x[i] = total * L[i, i]
        product += x[i] * x[i]
    for i in range(len(x) - 1, -1, -1):
        x[i] = value = x[i] * L[i, i]
        for p in range(i):
            x[p] -= value * L[i, p]
    return product


@vectorised_kernel
def _minimise_objective(
    loss: int,
    X: np.ndarray,
    active: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | None,
    penalties: np.ndarray,
    w: np.ndarray,
    predictions: np.ndarray,
    tolerance: float,
) -> bool:
    """Update ``w`` until no prediction changes by more than ``tolerance``. Return convergence."""
    (n_outputs, n_rows), size = targets.shape, len(active)
    derivatives, shift = np.empty((3, n_outputs, n_rows)), np.empty((n_outputs, n_rows))
    L, step, gradient = np.empty((len(w), len(w))), np.empty(len(w)), np.empty(size)
    _centre_coefficients(loss, w, size)
    _compute_predictions(X, active, w, predictions)
    if offset is not None:
        predictions += offset
    value = evaluate_loss(loss, predictions, targets, weights, derivatives)
    for i in range(len(w)):
        value += 0.5 * penalties[i] * w[i] * w[i]
    n_hessians, is_stale, previous_change = 0, True, 0.0
    for _ in range(MAX_STEPS):
        if is_stale:
            n_hessians += 1
            _factorise_hessian(loss, X, active, derivatives, penalties, L)
        for k in range(n_outputs):
            _project_vector(X, active, size, derivatives[0, k], gradient)
            for i in range(size):
                step[k * size + i] = gradient[i] + penalties[i] * w[k * size + i]
        decrement = _solve_cholesky(L, step)
        _centre_coefficients(loss, step, size)
        if n_hessians > MAX_HESSIANS or not decrement < np.inf:
            return False
        _compute_predictions(X, active, step, shift)
        change = _find_max_abs(shift)

        length, applied_length = 1.0, 0.0
        for _ in range(MAX_HALVINGS):
            penalty = 0.0
            for i in range(len(w)):
                w[i] -= (length - applied_length) * step[i]
                penalty += 0.5 * penalties[i] * w[i] * w[i]
            for k in range(n_outputs):
                for n in range(n_rows):
                    predictions[k, n] -= (length - applied_length) * shift[k, n]
            if change <= tolerance:
                return True
            new_value = penalty + evaluate_loss(loss, predictions, targets, weights, derivatives)
            if new_value <= value * (1 + LOSS_ROUNDING) - SUFFICIENT_DECREASE * length * decrement:
                break
            length, applied_length = length / 2, length

        # Reuse the Hessian if, at the current convergence rate, that is faster than a new one.
        if is_stale:
            is_stale = length < 1 or (loss != SQUARED_ERROR and change > MAX_CHANGE_FOR_REUSE)
        else:
            break_even_steps = 3 + len(w) / COEFFICIENTS_PER_STEP
            is_stale = (
                length < 1 or change * (change / previous_change) ** break_even_steps > tolerance
            )
        value, previous_change = new_value, change
    return False


@kernel(error_model="numpy")
def _centre_coefficients(loss: int, w: np.ndarray, size: int) -> None:
    """Centre ``w`` across classes: softmax is invariant to the mean, and the penalty makes it 0."""
    for i in range(size if loss == SOFTMAX else 0):
        total = 0.0
        for j in range(i, len(w), size):
            total += w[j]
        for j in range(i, len(w), size):
            w[j] -= total * size / len(w)


@kernel
def _find_max_abs(shift: np.ndarray) -> float:
    # Non-negative floats are ordered like their bit patterns, and an integer maximum vectorises.
    bits, max_bits = shift.view(np.int64), 0
    for k in range(bits.shape[0]):
        for n in range(bits.shape[1]):
            max_bits = max(max_bits, bits[k, n] & (2**63 - 1))
    return np.int64(max_bits).view(np.float64)


@kernel
def fit_subsets(
    loss: int,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | None,
    penalties: np.ndarray,
    masks: np.ndarray,
    tolerance: float,
    coefficients: np.ndarray,
    predictions: np.ndarray,
    converged: np.ndarray,
) -> None:
    """Fit each mask, starting from its ``coefficients``, and write the last three arguments.

    The last column of ``X`` is in every subset. ``predictions`` includes the offset, and may
    cover only the first rows.
    """
    n_columns, n_outputs = masks.shape[1], len(targets)
    columns, fitted = np.empty(n_columns + 1, np.uint64), np.empty(targets.shape)
    for m in range(len(masks)):
        size = 0
        for j in range(n_columns):
            columns[size] = j
            size += masks[m, j]
        columns[size], size = n_columns, size + 1
        w, active_penalties = np.empty(n_outputs * size), np.empty(n_outputs * size)
        for k in range(n_outputs):
            for i in range(size):
                w[k * size + i] = coefficients[m, k, columns[i]]
                active_penalties[k * size + i] = penalties[columns[i]]
        converged[m] = _minimise_objective(
            loss,
            X,
            columns[:size],
            targets,
            weights,
            offset,
            active_penalties,
            w,
            fitted,
            tolerance,
        )
        for k in range(n_outputs):
            for j in range(n_columns):
                coefficients[m, k, j] = 0.0
            for i in range(size):
                coefficients[m, k, columns[i]] = w[k * size + i]
            for n in range(predictions.shape[2]):
                predictions[m, k, n] = fitted[k, n]
