"""The depth-first search kernel of the branch and bound."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fsrepro.compiled import kernel
from fsrepro.subsets.order import make_sort_key

# Duplicated from margins.py, because numba's cache does not detect changes in other files.
OUT, IN, OPEN = 0, 1, 2
# Number of units probed together, chosen to fill two to four vector registers.
LANES = 32
_intrinsic: Any = intrinsic  # Untyped, because callers omit the first argument.
# A task returns at this many leaves, so that the best of them can prune other tasks. Heuristic.
MAX_LEAVES = 16


@_intrinsic
def _probe_units(
    context: Any, terms: Any, margins: Any, scales: Any, weights: Any, count: Any, start: Any,
    probe_losses: Any, pseudocosts: Any,
) -> Any:  # fmt: skip
    """Sum over rows the effect of fixing each of ``LANES`` units from ``start`` to OUT and to IN.

    Let ``x = terms[margins[i], unit] * scales[i]``, the term as a fraction of row i's best case.
    ``probe_losses[OUT]`` sums the weights where x > 1, and ``probe_losses[IN]`` those where x < -1.
    ``pseudocosts`` sums ``min(|x|, 1) ** 2`` over positive and negative x respectively. This uses
    explicit LLVM vectors, because numba would keep the sums in memory rather than in registers.
    """

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Emit the LLVM IR of the vectorised loop."""
        table, rows, scale, weight, losses, pseudocost_array = (
            context.make_array(signature.args[i])(context, builder, args[i])
            for i in (0, 1, 2, 3, 6, 7)
        )
        floats, ints = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        width = builder.extract_value(table.shape, 1)
        zero, one = (ir.Constant(floats, [value] * LANES) for value in (0.0, 1.0))
        int_zeros = ir.Constant(ints, None)

        def get_vector_pointer(array: Any, row: Any, vector_type: Any) -> Any:
            """Return a ``vector_type`` pointer to ``array[row, start]``."""
            offset = builder.add(builder.mul(row, width), args[5])
            return builder.bitcast(builder.gep(array.data, [offset]), vector_type.as_pointer())

        def broadcast_element(array: Any, index: Any, vector_type: Any) -> Any:
            """Return a vector with ``array[index]`` in every lane."""
            value = builder.load(builder.gep(array.data, [index]))
            first = builder.insert_element(ir.Constant(vector_type, None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, int_zeros)

        sums = [
            [cgutils.alloca_once_value(builder, v) for v in (int_zeros, zero)] for _ in (OUT, IN)
        ]
        with cgutils.for_range(builder, args[4]) as loop:
            row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), width.type)
            x = builder.load(get_vector_pointer(table, row, floats), align=4)
            x = builder.fmul(x, broadcast_element(scale, loop.index, floats))
            for fraction, (loss, squares) in zip((x, builder.fneg(x)), sums, strict=True):
                is_misclassified = builder.fcmp_ordered(">", fraction, one)
                added = builder.select(
                    is_misclassified, broadcast_element(weight, loop.index, ints), int_zeros
                )
                builder.store(builder.add(builder.load(loss), added), loss)
                fraction = builder.select(is_misclassified, one, fraction)
                fraction = builder.select(builder.fcmp_ordered(">", fraction, zero), fraction, zero)
                square = builder.fmul(fraction, fraction, flags=["contract"])
                builder.store(
                    builder.fadd(builder.load(squares), square, flags=["contract"]), squares
                )
        for side, (loss, squares) in enumerate(sums):
            for total, array, dtype in (loss, losses, ints), (squares, pseudocost_array, floats):
                value = builder.load(total)
                builder.store(value, get_vector_pointer(array, width.type(side), dtype), align=4)
        return context.get_dummy_value()

    return types.void(
        terms, margins, scales, weights, types.int64, types.int64, probe_losses, pseudocosts
    ), generate_code


@kernel
def _is_dominated_on_ties(
    state: np.ndarray,
    price: int,
    size: int,
    incumbent: np.ndarray,
    incumbent_price: int,
    incumbent_size: int,
) -> bool:
    """Return whether ``incumbent`` wins a score tie against every subset below ``state``."""
    # The subset with the lowest column indices below the node is the one with every open unit.
    column_order = 0
    for unit in range(len(state) if price == incumbent_price and size == incumbent_size else 0):
        if (state[unit] != OUT) != (incumbent[unit] == IN):
            column_order = 1 if state[unit] == OUT else -1
            break
    return make_sort_key(0, price, size, column_order) >= make_sort_key(
        0, incumbent_price, incumbent_size, 0
    )


@kernel(error_model="numpy")
def explore_nodes(
    upper: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    prices: np.ndarray,
    min_size: int,
    max_size: int,
    max_price: int,
    roots: np.ndarray,
    root_bounds: np.ndarray,
    incumbent: np.ndarray,
    incumbent_loss: int,
    max_nodes: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Search depth-first below ``roots``, last first, for subsets that may beat ``incumbent``.

    Return those subsets, the remaining open nodes, their bounds, and the number of nodes visited.
    """
    n_units, (_, n_competitors, n_rows) = len(sizes), upper.shape
    n_depths, width = n_units + 2, -(-n_units // LANES) * LANES
    terms_by_margin = np.zeros((n_competitors * n_rows, width), np.float32)

    # Each depth stores the rows whose classification is undecided. For each of their margins it
    # stores the best and worst case: the maximum and minimum over the open units' assignments.
    # Margin k of a row is that against the k-th competing class.
    rows, counts = np.empty((n_depths, n_rows + 1), np.uint32), np.empty(n_depths, np.int64)
    best_cases = np.empty((n_depths, n_competitors, n_rows + 1))
    worst_cases = np.empty((n_depths, n_competitors, n_rows + 1))
    losses, states = np.zeros(n_depths, np.int64), np.full((n_depths, n_units), OPEN, np.int8)
    for k in range(n_competitors):
        for n in range(n_rows):
            high = low = np.float64(upper[n_units, k, n])
            for unit in range(n_units):
                terms_by_margin[k * n_rows + n, unit] = term = upper[unit, k, n]
                high, low = high + max(term, 0.0), low + min(term, 0.0)
            # Allow for the rounding error of subtracting terms later, which scales with the sum.
            best_cases[0, k, n] = high + (abs(high) + abs(low)) * n_units * 2.0**-51
            worst_cases[0, k, n], rows[0, n] = low, n
    counts[0] = n_rows

    stack = np.empty((len(roots) + n_depths, n_units), np.int8)
    parents, bounds = np.zeros(len(stack), np.int64), np.empty(len(stack), np.int64)
    incumbent_size = incumbent_price = 0
    min_feature_price = 2**62
    for unit in range(n_units):
        incumbent_size += sizes[unit] * incumbent[unit]
        incumbent_price += prices[unit] * incumbent[unit]
        min_feature_price = min(min_feature_price, prices[unit] // sizes[unit])
    for top in range(len(roots)):
        bounds[top] = root_bounds[top]
        for unit in range(n_units):
            stack[top, unit] = roots[top, unit]

    leaves = np.empty((MAX_LEAVES, n_units), np.int8)
    min_margins, scales = np.empty(n_rows + 1, np.uint32), np.empty(n_rows + 1, np.float32)
    row_weights = np.empty(n_rows + 1, np.int32)
    probe_losses, pseudocosts = np.empty((2, width), np.int32), np.empty((2, width), np.float32)
    top, n_leaves, n_nodes = len(roots), 0, 0
    while top and n_leaves < MAX_LEAVES and n_nodes < max_nodes:
        top, n_nodes = top - 1, n_nodes + 1
        parent = parents[top]
        depth, count, loss = parent + 1, counts[parent], losses[parent]
        size = price = reachable_size = 0
        for unit in range(n_units):
            states[depth, unit] = value = stack[top, unit]
            size, price = size + sizes[unit] * (value == IN), price + prices[unit] * (value == IN)
            reachable_size += sizes[unit] * (value != OUT)
        state, size_deficit = states[depth], max(0, min_size - size)
        min_final_price = price + size_deficit * min_feature_price
        if size > max_size or reachable_size < min_size or min_final_price > max_price:
            continue
        max_loss = incumbent_loss - _is_dominated_on_ties(
            state, min_final_price, size + size_deficit, incumbent, incumbent_price, incumbent_size
        )
        if bounds[top] > max_loss:
            continue

        source = parent
        for unit in range(n_units):
            if state[unit] != states[parent, unit]:
                sign = 1.0 if state[unit] == IN else -1.0
                for k in range(n_competitors):
                    for i in range(count):
                        gain = sign * upper[unit, k, rows[parent, i]]
                        best_cases[depth, k, i] = best_cases[source, k, i] + min(gain, 0.0)
                        worst_cases[depth, k, i] = worst_cases[source, k, i] + max(gain, 0.0)
                source = depth
        n_undecided = np.uint64(0)
        for i in range(count):
            n, best, worst, min_k = rows[parent, i], np.inf, np.inf, 0
            for k in range(n_competitors):
                best_cases[depth, k, n_undecided] = high = best_cases[source, k, i]
                worst_cases[depth, k, n_undecided] = low = worst_cases[source, k, i]
                min_k = k if high < best else min_k
                best, worst = min(best, high), min(worst, low)
            rows[depth, n_undecided], row_weights[n_undecided] = n, weights[n]
            min_margins[n_undecided] = min_k * n_rows + n
            scales[n_undecided] = 0.999999 / (best + 1e-30)
            loss += weights[n] * (best < 0)
            n_undecided += np.uint64((best >= 0) & (worst < 0))
        if loss > max_loss:
            continue
        counts[depth], losses[depth] = n_undecided, loss

        # Probing: the additional loss from fixing each open unit to OUT, and to IN.
        for start in range(0, width, LANES):
            _probe_units(
                terms_by_margin, min_margins, scales, row_weights, counts[depth], start,
                probe_losses, pseudocosts,
            )  # fmt: skip
        branch_unit, best_branch_score, bound, n_forced = -1, -1.0, max(loss, bounds[top]), 0
        for unit in range(n_units):
            if state[unit] != OPEN:
                continue
            out_loss, in_loss = loss + probe_losses[OUT, unit], loss + probe_losses[IN, unit]
            new_price, new_size = price + prices[unit], size + sizes[unit]
            loses_tie = make_sort_key(0, new_price, new_size, 0) > make_sort_key(
                0, incumbent_price, incumbent_size, 0
            )
            can_include = (
                new_size <= max_size
                and new_price <= max_price
                and in_loss <= min(max_loss, incumbent_loss - loses_tie)
            )
            bound = max(bound, min(out_loss, in_loss) if can_include else out_loss)
            # Product rule: prefer high pseudocosts on both sides, so that both children close soon.
            branch_score = (pseudocosts[OUT, unit] + 1e-3) * (pseudocosts[IN, unit] + 1e-3)
            if not can_include or out_loss > max_loss:
                stack[top, unit] = IN if can_include else OUT
                n_forced += 1
            elif branch_score > best_branch_score:
                branch_unit, best_branch_score = unit, branch_score
        if bound > max_loss:
            continue
        parents[top], bounds[top] = depth, bound
        if branch_unit >= 0:
            in_cost = pseudocosts[IN, branch_unit] + (size_deficit == 0) * 1e-9
            deferred_value = np.int64(in_cost > pseudocosts[OUT, branch_unit])
            for unit in range(n_units):
                stack[top + 1, unit] = stack[top, unit]
            stack[top, branch_unit] = deferred_value
            stack[top + 1, branch_unit] = 1 - deferred_value
            parents[top + 1] = depth
            bounds[top] = max(bound, loss + probe_losses[deferred_value, branch_unit])
            bounds[top + 1] = max(bound, loss + probe_losses[1 - deferred_value, branch_unit])
            top += 2
        elif n_forced:
            top += 1
        else:
            for unit in range(n_units):
                leaves[n_leaves, unit] = state[unit]
            n_leaves += 1
    return leaves[:n_leaves], stack[:top], bounds[:top], n_nodes
