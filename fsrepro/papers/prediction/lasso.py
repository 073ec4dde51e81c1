"""scikit-learn's L1-penalised logistic regression, as a baseline. Columns must be standardised."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold


def compute_alpha_grid(Z: np.ndarray, y: np.ndarray, ratio: float, count: int) -> np.ndarray:
    """Return `count` log-spaced penalties, from where a column first enters to 1/`ratio` of it."""
    one_hot = y[:, None] == np.unique(y)
    return np.abs(Z.T @ (one_hot - one_hot.mean(axis=0))).max() / np.geomspace(1, ratio, count)


def fit_logistic_lasso(Z: np.ndarray, y: np.ndarray, seed: int) -> LogisticRegressionCV:
    """Fit a lasso (Tibshirani, 1996), choosing among 20 penalties by 5-fold log loss."""
    # As in glmnet, the path is shorter on wide data, where the classes become separable early.
    ratio = 100 if 2 * Z.shape[1] > len(Z) else 1000
    model = LogisticRegressionCV(
        alphas=compute_alpha_grid(Z, y, ratio, 20),
        l1_ratios=(1,),
        cv=StratifiedKFold(5, shuffle=True, random_state=seed),
        scoring="neg_log_loss",
    )
    try:
        return model.fit(Z, y)
    except ConvergenceWarning:
        # scikit-learn raises this warning when the line search of its default L1 solver fails.
        return model.set_params(solver="saga", tol=1e-3, random_state=seed).fit(Z, y)
