"""The values that the ACO paper reports, as printed, errata included. For comparison only.

Table 2 holds settings and not results, so it is `protocol.DESIGNS`.
"""

import pandas as pd

from fsrepro.papers.aco.protocol import DATASETS

_INDEX = pd.Index(DATASETS, name="dataset")

TABLE_1 = pd.DataFrame(
    [
        ("Thyroid disease (Australia)", 28, "numeric, nominal", 2, 206),
        ("Thyroid disease (discordant)", 28, "numeric, nominal", 2, 206),
        ("Thyroid disease (hypothyroid)", 21, "numeric", 3, 400),
        ("Dermatology", 34, "numeric", 6, 366),
        ("Breast cancer (Wisconsin diagnostic)", 32, "numeric, nominal", 2, 569),
        ("Breast cancer (Wisconsin prognostic)", 34, "numeric, nominal", 2, 198),
    ],
    _INDEX,
    ["name", "n_features", "types", "classes", "rows"],
)

# Column names match the experiments' output keys, and percentages are given as fractions.
TABLE_3 = pd.DataFrame(
    [
        (28, 12, 0.5714, 0.00034, 0.9108, 0.00024, 0.9822),
        (28, 4, 0.8571, 0.00035, 0.9286, 0.00085, 0.9642),
        (21, 14, 0.5882, 0.00041, 0.8600, 0.00041, 0.9450),
        (34, 7, 0.6666, 0.000051, 0.6800, 0.000021, 0.9500),
        (32, 12, 0.6250, 0.000025, 0.6900, 0.000045, 0.9557),
        (30, 14, 0.5882, 0.000055, 0.6429, 0.000025, 0.7750),
    ],
    _INDEX,
    [
        "n_features",
        "size",
        "reduction",
        "all_training_error",
        "all_accuracy",
        "training_error",
        "accuracy",
    ],
)

# Figs. 3 to 6. The text names the best values, but lists the values tried only for the ant count.
SWEEP_DATASET = "thyroid_sick"
BEST_VALUES: dict[str, tuple[float, ...]] = {
    "ants": (5,),
    "q0": (0.8,),
    "kappa": (0.8, 0.9),
    "generations": (5,),
}
SWEEPS: dict[str, list[float]] = {
    "ants": [3, 5, 8, 10, 12],
    "q0": [0.4, 0.6, 0.8, 0.9, 1.0],
    "kappa": [0.2, 0.5, 0.8, 0.9, 1.0],
    "generations": [1, 3, 5, 7, 10],
}
