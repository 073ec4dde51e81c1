"""An ant colony heuristic based on each medical test's diagnostic value, cost and risk."""

import numpy as np
import pandas as pd


def compute_diagnostic_heuristic(
    value: pd.Series, cost: pd.Series, risk: pd.Series | None = None
) -> pd.Series:
    """Return value / (cost + risk) for each feature, for `AntColonySelector(heuristic=...)`.

    Each argument is indexed by feature name. `risk` has the unit of `cost`: the amount that one
    would pay to avoid the test. A feature that is absent from `risk` has zero risk.
    """
    risk = pd.Series(dtype=float) if risk is None else risk
    if unmatched := (set(value.index) ^ set(cost.index)) | (set(risk.index) - set(value.index)):
        raise ValueError(f"These features lack a value or a cost: {sorted(map(str, unmatched))}.")
    for name, argument in {"value": value, "cost": cost, "risk": risk}.items():
        if not (np.isfinite(argument) & (argument >= 0)).all():
            raise ValueError(f"{name} must contain only finite, non-negative numbers.")
    total_cost = cost.add(risk, fill_value=0)[value.index]
    if (total_cost == 0).any():
        raise ValueError(f"cost + risk is zero for {list(total_cost.index[total_cost == 0])}.")
    return value / total_cost
