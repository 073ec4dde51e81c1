"""Products with the network's Jacobian J, computed without forming J.

Arrays have one row per unit and one column per training row. With inputs x, hidden activations a,
hidden derivatives d, output derivatives s and output weights v, the Jacobian's entries for output
k are ``s_k v_kh d_h x_i`` (hidden weights) and ``s_k a_h`` (output weights). These kernels multiply
the factors in an order that needs fewer operations than a product of two explicit Jacobians.
"""

import numpy as np

from fsrepro.compiled import kernel


@kernel
def compute_factors(
    a: np.ndarray, outputs: np.ndarray, logistic: bool, output_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the Jacobian factors d, s and v from the activations ``a`` and the ``outputs``."""
    d, s = np.empty((len(a) - 1, a.shape[1])), np.empty_like(outputs)
    for h in range(len(d)):
        for n in range(a.shape[1]):
            d[h, n] = 1.0 - a[h, n] ** 2
    for k in range(len(s)):
        for n in range(a.shape[1]):
            s[k, n] = outputs[k, n] * (1.0 - outputs[k, n]) if logistic else 1.0
    return d, s, output_weights[:, :-1].copy()


@kernel(fastmath={"reassoc", "contract"})
def back_propagate(
    x: np.ndarray, a: np.ndarray, d: np.ndarray, s: np.ndarray, v: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return J' @ ``values``, where ``values`` has shape (n_outputs, n_rows)."""
    product, deltas = np.empty(len(d) * len(x) + len(s) * len(a)), np.zeros_like(d)
    for k in range(len(s)):
        for h in range(len(a)):
            total = 0.0
            for n in range(a.shape[1]):
                total += values[k, n] * s[k, n] * a[h, n]
            product[len(d) * len(x) + k * len(a) + h] = total
        for h in range(len(d)):
            weight = v[k, h]
            for n in range(a.shape[1]):
                deltas[h, n] += values[k, n] * s[k, n] * weight * d[h, n]
    for h in range(len(d)):
        for i in range(len(x)):
            total = 0.0
            for n in range(a.shape[1]):
                total += deltas[h, n] * x[i, n]
            product[h * len(x) + i] = total
    return product


@kernel
def _allocate_rows(count: int, width: int) -> np.ndarray:
    """Allocate ``count`` rows, zero-padded to a multiple of the SIMD width, which aligns them."""
    rows = np.empty((count, -(-width // 8) * 8))
    for i in range(count):
        for n in range(width, rows.shape[1]):
            rows[i, n] = 0.0
    return rows


@kernel
def _pad_rows(rows: np.ndarray) -> np.ndarray:
    """Copy ``rows`` into a zero-padded array."""
    padded = _allocate_rows(*rows.shape)
    for i in range(len(rows)):
        for n in range(rows.shape[1]):
            padded[i, n] = rows[i, n]
    return padded


@kernel
def multiply_row_pairs(rows: np.ndarray) -> np.ndarray:
    """Return the elementwise products ``rows[i] * rows[j]`` for all i <= j."""
    count, width = rows.shape
    pairs = _allocate_rows(count * (count + 1) // 2, width)
    pair = 0
    for first in range(count):
        for second in range(first, count):
            for n in range(width):
                pairs[pair, n] = rows[first, n] * rows[second, n]
            pair += 1
    return pairs


@kernel(fastmath={"reassoc", "contract"})
def _multiply_transposed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return ``left @ right.T``, possibly followed by padding rows and columns.

    While ``left`` fits in cache, a 3 x 3 tile of accumulators is faster than BLAS, which repacks
    its operands. A larger tile exceeds AVX2's 16 registers and runs at half the speed.
    """
    if left.size > 2**16:
        return np.dot(left, right.T)
    products = np.empty((len(left) + 2, len(right) + 2))
    last_i, last_j = len(left) - 1, len(right) - 1
    for j in range(0, len(right), 3):
        p, q, r = right[j], right[min(j + 1, last_j)], right[min(j + 2, last_j)]
        for i in range(0, len(left), 3):
            a, b, c = left[i], left[min(i + 1, last_i)], left[min(i + 2, last_i)]
            ap = aq = ar = bp = bq = br = cp = cq = cr = 0.0
            for n in range(len(a)):
                ap, aq, ar = ap + a[n] * p[n], aq + a[n] * q[n], ar + a[n] * r[n]
                bp, bq, br = bp + b[n] * p[n], bq + b[n] * q[n], br + b[n] * r[n]
                cp, cq, cr = cp + c[n] * p[n], cq + c[n] * q[n], cr + c[n] * r[n]
            products[i, j], products[i, j + 1], products[i, j + 2] = ap, aq, ar
            products[i + 1, j], products[i + 1, j + 1], products[i + 1, j + 2] = bp, bq, br
            products[i + 2, j], products[i + 2, j + 1], products[i + 2, j + 2] = cp, cq, cr
    return products


@kernel
def add_gauss_newton_matrix(
    matrix: np.ndarray,
    input_pairs: np.ndarray,
    x: np.ndarray,
    a: np.ndarray,
    d: np.ndarray,
    s2: np.ndarray,
    v: np.ndarray,
) -> None:
    """Add the J'J of a block of rows to the upper triangle of ``matrix``.

    ``s2`` is s squared, or a single row of it if all outputs have the same derivative.
    """
    (n_inputs, n_rows), (n_outputs, n_hidden) = x.shape, v.shape
    # The hidden block is symmetric in the units and in the inputs, so only 1/4 is computed.
    unit_pairs, weight = _allocate_rows(n_hidden * (n_hidden + 1) // 2, n_rows), np.empty(n_rows)
    pair = 0
    for h in range(n_hidden):
        for g in range(h, n_hidden):
            scale, row_scale = 0.0, s2[0]
            if len(s2) == 1:
                for k in range(n_outputs):
                    scale += v[k, h] * v[k, g]
            else:
                scale, row_scale, weight[:] = 1.0, weight, 0.0
                for k in range(n_outputs):
                    for n in range(n_rows):
                        weight[n] += v[k, h] * v[k, g] * s2[k, n]
            for n in range(n_rows):
                unit_pairs[pair, n] = scale * row_scale[n] * d[h, n] * d[g, n]
            pair += 1
    sums = _multiply_transposed(unit_pairs, input_pairs)
    pair = 0
    for h in range(n_hidden):
        for g in range(h, n_hidden):
            offset = 0
            for i in range(n_inputs):
                matrix[h * n_inputs + i, g * n_inputs + i] += sums[pair, offset]
                for j in range(i + 1, n_inputs):
                    value = sums[pair, offset + j - i]
                    matrix[h * n_inputs + i, g * n_inputs + j] += value
                    matrix[h * n_inputs + j, g * n_inputs + i] += value
                offset += n_inputs - i
            pair += 1

    n_hidden_weights = n_hidden * n_inputs
    scaled, mixed = _allocate_rows(len(a), n_rows), _allocate_rows(n_hidden * len(a), n_rows)
    x, a = _pad_rows(x), _pad_rows(a)
    for k in range(n_outputs):
        if k < len(s2):
            for g in range(len(a)):
                for n in range(n_rows):
                    scaled[g, n] = a[g, n] * s2[k, n]
                for h in range(n_hidden):
                    for n in range(n_rows):
                        mixed[h * len(a) + g, n] = d[h, n] * scaled[g, n]
            cross_block = _multiply_transposed(x, mixed)
            output_block = _multiply_transposed(a, scaled)
        start = n_hidden_weights + k * len(a)
        for h in range(n_hidden):
            for i in range(n_inputs):
                for g in range(len(a)):
                    matrix[h * n_inputs + i, start + g] += v[k, h] * cross_block[i, h * len(a) + g]
        for h in range(len(a)):
            for g in range(len(a)):
                matrix[start + h, start + g] += output_block[h, g]


@kernel
def fill_row_gram(
    matrix: np.ndarray,
    input_gram: np.ndarray,
    a: np.ndarray,
    d: np.ndarray,
    s: np.ndarray,
    v: np.ndarray,
) -> None:
    """Write JJ' to the upper triangle of ``matrix``."""
    (n_outputs, n_rows), n_hidden = s.shape, len(d)
    hidden = np.empty((n_hidden, n_outputs * n_rows))
    for h in range(n_hidden):
        for k in range(n_outputs):
            for n in range(n_rows):
                hidden[h, k * n_rows + n] = s[k, n] * v[k, h] * d[h, n]
    np.dot(hidden.T, hidden, matrix)
    activation_gram = np.dot(a.T, a)
    for k in range(n_outputs):
        for n in range(n_rows):
            for other in range(k, n_outputs):
                row = matrix[k * n_rows + n, other * n_rows : (other + 1) * n_rows]
                factor = s[k, n] if other == k else 0.0
                for m in range(n_rows):
                    row[m] = row[m] * input_gram[n, m] + factor * s[k, m] * activation_gram[n, m]
