"""The values that the GA paper reports, as printed. For comparison only."""

import pandas as pd

from fsrepro.papers.ga.protocol import OPERATORS

FEATURES = {"breast": 9, "heart": 13, "credit": 14, "hepatitis": 19}
# Table 1's "Max Fitness".
OPTIMUM = {"breast": 0.9780, "heart": 0.8333, "credit": 0.8564, "hepatitis": 0.8507}
# The optima that the "% Optimal" columns imply, which differ from Table 1's in the last digit.
IMPLIED_OPTIMUM = {"breast": 0.978026, "heart": 0.833333, "credit": 0.856522, "hepatitis": 0.850833}
TABLE_NUMBER = {"breast": 3, "heart": 4, "credit": 5, "hepatitis": 6}

COLUMNS = (
    "generations",
    "size",
    "fitness",
    "generated",
    "percent_evaluated",
    "percent_optimal",
    "percent_reduction",
)
# Tables 3 to 6, one row per experiment of Table 2. None marks a cell missing from our copy.
PRINTED: dict[str, list[tuple[float | None, ...]]] = {
    "breast": [
        (18, 4, 0.978026, 182, 35.62, 100.00, 55.56),
        (28, 7, 0.976577, 272, 53.23, 99.85, None),
        (34, 7, 0.976556, 326, 63.80, 99.85, 22.22),
        (12, 5, 0.978026, 128, 25.05, 100.00, None),
        (6, 6, 0.978026, 74, 14.48, 100.00, None),
        (28, 2, 0.976556, 272, 53.23, 99.85, 77.78),
    ],
    "heart": [
        (12, 5, 0.833333, 1280, 15.63, 100.00, 61.54),
        (10, 5, 0.833333, 1100, 13.43, 100.00, 61.54),
        (13, 5, 0.833333, 1370, 16.72, 100.00, 61.54),
        (13, 5, 0.833333, 1370, None, None, 61.54),
        (34, 4, 0.82963, 3260, None, None, None),
        (6, 5, 0.833333, 740, 9.03, 100.00, 61.54),
    ],
    "credit": [
        (16, 5, 0.856522, 1640, 10.01, 100.00, None),
        (16, 3, 0.856522, 1640, 10.01, 100.00, 78.57),
        (26, 5, 0.83875, 2540, 15.50, 97.93, None),
        (28, 1, 0.855072, 2720, 16.60, 99.83, None),
        (28, 6, 0.855072, 2720, 16.60, 99.83, 57.14),
        (29, 8, 0.855072, 2810, 17.15, 99.83, 42.86),
    ],
    "hepatitis": [
        (29, 5, 0.832083, 2810, 0.54, 97.80, None),
        (43, 7, 0.83875, 4070, 0.78, 98.58, None),
        (65, 6, 0.839167, 6050, 1.15, 98.63, None),
        (60, 4, 0.83875, 5600, 1.07, 98.58, 78.95),
        (64, 9, 0.839167, 5960, 1.14, None, None),
        (56, 5, 0.83875, 5240, 1.00, 98.58, 73.68),
    ],
}


def add_percentages(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's three percentage columns to published rows or to rows of `ga_runs`."""
    return rows.assign(
        percent_evaluated=100 * rows["generated"] / (2.0 ** rows["features"] - 1),
        percent_optimal=100 * (rows["fitness"] / rows["optimum"]),
        percent_reduction=100 * (1 - rows["size"] / rows["features"]),
    )


def build_run_table() -> pd.DataFrame:
    """Return the paper's 24 runs. `derived` names the cells computed from the rest of their row."""
    printed = pd.DataFrame(
        {"dataset": dataset, "experiment": number, "crossover": crossover, "selection": selection}
        | {"features": FEATURES[dataset], "optimum": IMPLIED_OPTIMUM[dataset]}
        | dict(zip(COLUMNS, row, strict=True))
        | {"derived": tuple(c for c, cell in zip(COLUMNS, row, strict=True) if cell is None)}
        for dataset, table in PRINTED.items()
        for (number, (crossover, selection)), row in zip(OPERATORS.items(), table, strict=True)
    )
    return printed.fillna(add_percentages(printed)[list(COLUMNS)].round(2))
