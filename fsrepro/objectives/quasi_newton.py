"""Preconditioned L-BFGS, for fits in which a Hessian per step costs more than it saves."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from fsrepro.objectives.families.base import add_offset
from fsrepro.objectives.newton import DAMPING, evaluate_loss

# The iteration limit of L-BFGS. Heuristic.
MAX_STEPS = 300
# With more columns, the preconditioner is only the Hessian's diagonal. A heuristic cost limit.
MAX_CHOLESKY_COLUMNS = 1_500
LinearMap = Callable[[np.ndarray], np.ndarray]


def fit_lbfgs(
    loss: int,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | None,
    penalties: np.ndarray,
    start: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Minimise by L-BFGS, in coordinates that make the outputs' mean Hessian the identity.

    Arrays are laid out as in ``newton``. The result has the shape of ``start``.
    """
    derivatives = np.zeros((3, *targets.shape))
    evaluate_loss(loss, add_offset(start @ X, offset), targets, weights, derivatives)
    to_coefficients, whiten_gradient = _build_preconditioner(
        X, derivatives[1].mean(axis=0), penalties
    )

    def evaluate_objective(step: np.ndarray) -> tuple[float, np.ndarray]:
        w = start + to_coefficients(step.reshape(start.shape))
        value = evaluate_loss(loss, add_offset(w @ X, offset), targets, weights, derivatives)
        gradient = derivatives[0] @ X.T + penalties * w
        return value + (penalties * w * w).sum() / 2, whiten_gradient(gradient).ravel()

    options = {"gtol": tolerance, "ftol": 0.0, "maxiter": MAX_STEPS}
    result = minimize(
        evaluate_objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
    )
    return start + to_coefficients(result.x.reshape(start.shape))


def _build_preconditioner(
    X: np.ndarray, curvature: np.ndarray, penalties: np.ndarray
) -> tuple[LinearMap, LinearMap]:
    """Return the maps from a whitened step to coefficients, and from a gradient to whitened."""
    if len(X) > MAX_CHOLESKY_COLUMNS:
        scales = np.sqrt(np.einsum("jn,jn,n->j", X, X, curvature) + penalties)
        return (lambda step: step / scales), (lambda gradient: gradient / scales)
    weighted = X * np.sqrt(curvature)
    hessian = weighted @ weighted.T
    hessian.flat[:: len(X) + 1] = (hessian.diagonal() + penalties) * (1 + DAMPING)
    upper = np.linalg.cholesky(hessian).T
    return (
        lambda step: solve_triangular(upper, step.T, check_finite=False).T,
        lambda gradient: solve_triangular(upper, gradient.T, trans=1, check_finite=False).T,
    )
