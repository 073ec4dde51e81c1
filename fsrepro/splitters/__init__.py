"""Train/test splits for the inner search and for the outer assessment."""

from fsrepro.splitters.covering import CoveringKFold, Split, count_minority_groups, encode_groups
from fsrepro.splitters.policy import (
    is_fold_count,
    is_forward_chaining,
    list_splits,
    make_outer_folds,
    make_shuffled_splits,
    preserves_row_order,
)

__all__ = [
    "CoveringKFold",
    "Split",
    "count_minority_groups",
    "encode_groups",
    "is_fold_count",
    "is_forward_chaining",
    "list_splits",
    "make_outer_folds",
    "make_shuffled_splits",
    "preserves_row_order",
]
