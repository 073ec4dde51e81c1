"""scikit-learn's gradient boosting, with hyperparameters scaled to the number of rows."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

# Each hyperparameter is n_rows divided by the first constant, clipped to the range. The upper
# bounds are scikit-learn's defaults, which overfit small tables. The rest are heuristics.
ROWS_PER_LEAF, LEAF_COUNT_RANGE = 200, (5, 31)
ROWS_PER_TREE, TREE_COUNT_RANGE = 10, (50, 100)
MIN_LEAF_DIVISOR, MIN_LEAF_RANGE = 30, (3, 20)
ROWS_PER_BIN, BIN_COUNT_RANGE = 8, (32, 255)


def build_boosted_trees(has_classes: bool, n_rows: int, seed: int, **settings: Any) -> Any:
    """Return an unfitted gradient boosting model for ``n_rows`` training rows."""
    model_type = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    return model_type(
        max_iter=int(np.clip(n_rows // ROWS_PER_TREE, *TREE_COUNT_RANGE)),
        max_leaf_nodes=int(np.clip(n_rows // ROWS_PER_LEAF, *LEAF_COUNT_RANGE)),
        min_samples_leaf=int(np.clip(n_rows // MIN_LEAF_DIVISOR, *MIN_LEAF_RANGE)),
        max_bins=int(np.clip(n_rows // ROWS_PER_BIN, *BIN_COUNT_RANGE)),
        l2_regularization=1.0,
        max_features=0.5,
        early_stopping=False,  # its validation split would ignore groups and time
        random_state=seed,
        **settings,
    )


def describe_trees(model: Any) -> str:
    """Describe the number of rounds and leaves of ``model``."""
    return f"{model.max_iter} rounds of boosted trees with up to {model.max_leaf_nodes} leaves"
