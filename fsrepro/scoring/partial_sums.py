"""Count an additive model's misclassifications with float32 lookup tables of partial sums.

This is the Method of Four Russians. Features are grouped in sixes, and all 64 subset sums of each
group are tabulated for 64 rows at a time. A subset's margins then cost one vector addition per
group. Lower and upper bounds are both summed; if their signs differ, the fold is scored by a
slower route.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fsrepro.compiled import kernel

LANES = 64  # test rows per block: one per bit of a uint64
GROUP_BITS = 6  # features per group: the largest count whose tables stay in the CPU cache
_intrinsic: Any = intrinsic  # untyped, because callers omit the first argument


@_intrinsic
def _find_negative_lanes(context: Any, sums: Any, offsets: Any, mask: Any, shift: Any) -> Any:
    """Sum the 64-float vectors at ``sums[offsets[mask] + shift]``; return a bitmask of sums < 0."""

    def generate_ir(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, indices = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 1)
        )
        vector = ir.VectorType(ir.FloatType(), LANES)
        zero = ir.Constant(vector, None)
        total = cgutils.alloca_once_value(builder, zero)
        n_groups = builder.extract_value(indices.shape, 1)
        row = builder.gep(indices.data, [builder.mul(args[2], n_groups)])
        start = builder.gep(table.data, [args[3]])
        with cgutils.for_range(builder, n_groups) as loop:
            address = builder.gep(start, [builder.load(builder.gep(row, [loop.index]))])
            values = builder.load(builder.bitcast(address, vector.as_pointer()), align=4)
            builder.store(builder.fadd(builder.load(total), values), total)
        return builder.bitcast(builder.fcmp_ordered("<", builder.load(total), zero), ir.IntType(64))

    return types.uint64(sums, offsets, types.int64, types.int64), generate_ir


@_intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    """Return the population count of ``word``."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(*args)


@kernel
def _tabulate_sums(
    sums: np.ndarray, bounds: np.ndarray, margin: int, start: int, width: int
) -> None:
    """Tabulate each group's subset sums of one margin, for ``width`` rows from ``start``."""
    n_features = bounds.shape[1] - 1
    for group in range(len(sums)):
        for side in range(2):
            for n in range(LANES):
                intercept = bounds[side, n_features, margin, start + n] if n < width else 0.0
                sums[group, 0, side * LANES + n] = intercept if group == 0 else 0.0
        for bit in range(min(GROUP_BITS, n_features - group * GROUP_BITS)):
            terms, feature = np.zeros(2 * LANES, np.float32), group * GROUP_BITS + bit
            for side in range(2):
                for n in range(width):
                    terms[side * LANES + n] = bounds[side, feature, margin, start + n]
            for code in range(1 << bit):
                source, destination = sums[group, code], sums[group, code + (1 << bit)]
                for n in range(2 * LANES):
                    destination[n] = source[n] + terms[n]


@kernel
def count_errors(
    masks: np.ndarray, bounds: np.ndarray, support: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count misclassified rows by fold, class and mask, and flag ambiguous (fold, mask) pairs."""
    (n_masks, n_features), (n_folds, n_classes) = masks.shape, support.shape
    n_groups = (n_features + GROUP_BITS - 1) // GROUP_BITS
    offsets = np.empty((n_masks, n_groups), np.int32)
    for m in range(n_masks):
        for group in range(n_groups):
            code = group << GROUP_BITS
            for bit in range(min(GROUP_BITS, n_features - group * GROUP_BITS)):
                code |= masks[m, np.uint64(group * GROUP_BITS + bit)] << bit
            offsets[m, group] = code * 2 * LANES

    # A load that spans two cache lines costs double, so the table is aligned to 64 bytes.
    size = n_groups * 2**GROUP_BITS * 2 * LANES
    buffer = np.empty(size + 16, np.float32)
    padding = np.int64((64 - buffer.ctypes.data % 64) // 4)
    sums = buffer[padding : padding + size].reshape(n_groups, 2**GROUP_BITS, 2 * LANES)
    # Bitmasks of the rows on which some margin has a negative lower, or upper, bound.
    lower_signs, upper_signs = np.empty(n_masks, np.uint64), np.empty(n_masks, np.uint64)
    n_errors = np.zeros((n_folds, n_classes, n_masks), np.int32)
    is_ambiguous = np.zeros((n_folds, n_masks), np.bool_)
    for start in range(0, bounds.shape[3], LANES):
        width = min(LANES, bounds.shape[3] - start)
        lower_signs[:] = upper_signs[:] = 0
        for margin in range(n_classes - 1):
            _tabulate_sums(sums, bounds, margin, start, width)
            for m in range(n_masks):
                lower_signs[m] |= _find_negative_lanes(sums, offsets, m, 0)
                upper_signs[m] |= _find_negative_lanes(sums, offsets, m, LANES)
        end = -start
        for fold in range(n_folds):
            for k in range(n_classes):
                first, end = max(end, 0), end + support[fold, k]
                if first < min(end, width):
                    lanes = (
                        ~np.uint64(0) >> np.uint64(64 - min(end, width) + first) << np.uint64(first)
                    )
                    for m in range(n_masks):
                        n_errors[fold, k, m] += _count_bits(upper_signs[m] & lanes)
                        is_ambiguous[fold, m] |= (upper_signs[m] ^ lower_signs[m]) & lanes != 0
    return n_errors, is_ambiguous
