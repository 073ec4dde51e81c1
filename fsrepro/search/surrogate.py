"""Gaussian process regression on subsets, to predict the scores of unscored candidates."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

# Observation noise, as a fraction of the scores' variance. Heuristic.
NOISE_VARIANCE = 0.02
# Maximum change in the logarithm of a unit's relevance per fit. Heuristic.
RELEVANCE_STEP = 0.2


class GaussianProcessSurrogate:
    """A Gaussian process with a Hamming kernel and automatic relevance determination."""

    def __init__(self, n_units: int) -> None:
        self.relevance = np.ones(n_units)

    def fit_predict(
        self, choices: np.ndarray, scores: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit to ``scores``, and return the standardised posterior mean and SD of candidates."""
        # Clip low outliers, which would otherwise dominate the standardisation.
        ordered = np.sort(scores)
        targets = np.maximum(scores, 2 * ordered[len(ordered) // 4] - ordered[-1])
        targets = (targets - targets.mean()) / (targets.std() or 1.0)
        signs = 2.0 * choices - 1.0
        length_scale = min(len(self.relevance), 8 + 4 * choices.sum() / len(choices))
        weights = self.relevance / length_scale
        scaled = signs * weights
        covariance = np.exp(scaled @ signs.T - weights.sum())

        cholesky, _ = dpotrf(
            covariance + NOISE_VARIANCE * np.eye(len(choices)), lower=True, overwrite_a=True
        )
        inverse_cholesky, _ = dtrtri(cholesky, lower=True, overwrite_c=True)
        whitened = inverse_cholesky @ targets
        projections = inverse_cholesky @ np.exp(scaled @ (2.0 * candidates - 1.0).T - weights.sum())
        explained_variance = np.einsum("kc,kc->c", projections, projections)

        # One bounded gradient step on the marginal likelihood, with log-normal relevance priors.
        dual_coefficients = whitened @ inverse_cholesky
        covariance_gradient = (
            np.outer(dual_coefficients, dual_coefficients) - inverse_cholesky.T @ inverse_cholesky
        ) * covariance
        traces = ((covariance_gradient @ signs) * signs).sum(axis=0) - covariance_gradient.sum()
        gradient = 0.5 * weights * traces
        self.relevance *= np.exp(RELEVANCE_STEP * np.tanh(gradient - np.log(self.relevance)))
        return whitened @ projections, np.sqrt(np.maximum(1 - explained_variance, 0))
