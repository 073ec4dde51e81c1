"""A penalised loss on subsets of a design matrix's columns."""

from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fsrepro.objectives.families.base import Family, add_offset
from fsrepro.objectives.newton import LOSS_CODES, evaluate_loss, fit_subsets
from fsrepro.objectives.quasi_newton import fit_lbfgs
from fsrepro.objectives.score_test import compute_score_tests

# The default step tolerance. Each step is several times smaller than the last, so predictions end
# within about 1e-9 of the optimum.
TOLERANCE = 1e-8
# Rows are padded to a multiple of this, so that the vectorised loops have no scalar remainder.
ROW_BLOCK_SIZE = 32
# With more coefficients, L-BFGS reaches the optimum sooner. An approximate crossover point.
MAX_NEWTON_COEFFICIENTS = 150


class Fits(NamedTuple):
    """The fitted models of several subsets.

    Attributes
    ----------
    coefficients : ndarray of shape (n_masks, n_outputs, n_columns + 1)
        The last is the intercept.
    predictions : ndarray of shape (n_masks, n_outputs, n_rows)
        The linear predictor, without the offset.
    converged : ndarray of bool
        False where there is no finite optimum, as for separable classes with no penalty.
    """

    coefficients: np.ndarray
    predictions: np.ndarray
    converged: np.ndarray


class Objective:
    """``sum(weights * loss(X @ w + b + offset, targets)) + sum(penalties * w**2) / 2``.

    Parameters
    ----------
    family : Family
    X : array of shape (n_rows, n_columns)
        Centre any column whose mean is far larger than its standard deviation.
    targets : array of shape (n_rows,) or (n_rows, n_outputs)
        Numbers, the second class's probability, or each class's probability.
    weights : float or array of shape (n_rows,), default=1
        A row of weight 0 is predicted but does not affect the fit.
    penalties : float or array of shape (n_columns,), default=0
    intercept : bool, default=True
        Whether to fit ``b``, which has no penalty.
    offset : array with the shape of ``targets``, optional
        Linear predictors that are passed to or returned by the methods exclude it.

    Raises
    ------
    ValueError
        If the solver has no loss for ``family``, a shape is wrong, or a weight or penalty is
        negative.

    Examples
    --------
    >>> from fsrepro.objectives import GAUSSIAN
    >>> X = [[0, 1], [1, 0], [2, 0], [3, 1]]
    >>> objective = Objective(GAUSSIAN, X, [1, 3, 5, 7])
    >>> objective.fit([[True, False]]).coefficients.round(3)
    array([[[2., 0., 1.]]])
    """

    def __init__(
        self,
        family: Family,
        X: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike = 1.0,
        penalties: ArrayLike = 0.0,
        intercept: bool = True,
        offset: ArrayLike | None = None,
    ) -> None:
        n_rows = len(np.asarray(X))
        if (n_targets := len(np.asarray(targets))) != n_rows:
            raise ValueError(f"targets must have {n_rows} rows, like X; got {n_targets}.")
        design = _pad_rows(np.column_stack([X, np.full(n_rows, float(intercept))]).T)
        offset = None if offset is None else np.column_stack([offset]).T
        self._set_data(family, design, np.column_stack([targets]).T, weights, penalties, offset)

    @classmethod
    def from_design(
        cls,
        family: Family,
        design: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        offset: np.ndarray | None = None,
    ) -> Objective:
        """Wrap a design matrix without copying it. All penalties start at 0.

        Parameters
        ----------
        family : Family
        design : ndarray of shape (n_columns + 1, n_padded_rows)
            A filled `allocate_design` array.
        targets : ndarray of shape (n_outputs, n_rows)
        weights : ndarray of shape (n_rows,)
        offset : ndarray of shape (n_outputs, n_rows), optional

        Returns
        -------
        Objective

        Raises
        ------
        ValueError
            As for the constructor.
        """
        objective = cls.__new__(cls)
        objective._set_data(family, design, targets, weights, 0.0, offset)
        return objective

    def _set_data(
        self,
        family: Family,
        design: np.ndarray,
        targets: np.ndarray,
        weights: ArrayLike,
        penalties: ArrayLike,
        offset: np.ndarray | None,
    ) -> None:
        if getattr(family, "kernel_loss", None) not in LOSS_CODES:
            raise ValueError(f"family must have a kernel_loss in {[*LOSS_CODES]}; got {family!r}.")
        if not family.supports_outputs(len(targets)):
            raise ValueError(f"{family!r} does not support targets with {len(targets)} column(s).")
        if offset is not None and offset.shape != targets.shape:
            raise ValueError(f"offset must have shape {targets.T.shape}; got {offset.T.shape}.")
        self.family, self._loss_code, self.X = family, LOSS_CODES[family.kernel_loss], design
        self.n_rows, self.n_columns = targets.shape[1], len(design) - 1
        self.targets = _pad_rows(targets)
        self.weights = _pad_rows(np.broadcast_to(weights, self.n_rows)[None])[0]
        self.offset = None if offset is None else _pad_rows(offset)
        self.penalties = np.append(np.broadcast_to(penalties, self.n_columns), 0.0)
        if not (self.weights.min() >= 0 and self.penalties.min() >= 0):
            raise ValueError("weights and penalties must not be negative.")
        self._linear_scale = family.compute_linear_scale(self.targets)

    def fit(
        self,
        masks: ArrayLike,
        start: ArrayLike = 0.0,
        tolerance: float = TOLERANCE,
        n_predicted: int | None = None,
    ) -> Fits:
        """Minimise the objective over each mask's columns.

        Parameters
        ----------
        masks : bool array of shape (n_masks, n_columns)
        start : array broadcastable to (n_masks, n_outputs, n_columns + 1), default=0
            The initial coefficients.
        tolerance : float, default=1e-8
            A fit ends when a step changes no prediction by more than this, in logits or as a
            fraction of the largest target.
        n_predicted : int, optional
            Return predictions for only this many leading rows.

        Returns
        -------
        Fits

        Raises
        ------
        ValueError
            If ``masks`` has the wrong shape.
        """
        masks = np.ascontiguousarray(masks, dtype=bool)
        if masks.shape[1:] != (self.n_columns,):
            raise ValueError(f"masks must have shape (n, {self.n_columns}); got {masks.shape}.")
        shape = len(masks), len(self.targets)
        n_rows = self.n_rows if n_predicted is None else min(n_predicted, self.n_rows)
        fits = Fits(
            np.empty((*shape, len(self.X))), np.empty((*shape, n_rows)), np.empty(len(masks), bool)
        )
        fits.coefficients[:] = start
        data = self.X, self.targets, self.weights, self.offset, self.penalties
        fit_subsets(self._loss_code, *data, masks, tolerance * self._linear_scale, *fits)
        if self.offset is not None:
            fits.predictions[:] -= self.offset[:, :n_rows]
        return fits

    def fit_columns(
        self, columns: np.ndarray, start: np.ndarray, tolerance: float = TOLERANCE
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit one subset of the columns.

        Parameters
        ----------
        columns : ndarray of int, shape (n_selected,)
            Column indices.
        start : ndarray of shape (n_outputs, n_selected + 1)
            Initial coefficients, with the intercept last.
        tolerance : float, default=TOLERANCE
            The solver's convergence tolerance.

        Returns
        -------
        coefficients : ndarray with the shape of ``start``
        linear : ndarray of shape (n_outputs, n_rows)
            The linear predictor, without the offset.
        """
        active = np.concatenate((columns, [self.n_columns]))
        if start.size > MAX_NEWTON_COEFFICIENTS:
            X = self.X[active]
            data = self.targets, self.weights, self.offset, self.penalties[active]
            w = fit_lbfgs(self._loss_code, X, *data, start, tolerance)
            return w, (w @ X)[:, : self.n_rows]
        mask, full_start = np.zeros((1, len(self.X)), bool), np.zeros((len(start), len(self.X)))
        mask[0, active], full_start[:, active] = True, start
        fits = self.fit(mask[:, :-1], full_start, tolerance)
        return fits.coefficients[0].take(active, axis=1), fits.predictions[0]

    def shift_offset(self, shift: np.ndarray) -> Objective:
        """Return an objective that shares this one's arrays, with ``shift`` added to the offset.

        Parameters
        ----------
        shift : ndarray of shape (n_outputs, n_rows)

        Returns
        -------
        Objective
        """
        objective = copy(self)
        objective.offset = add_offset(_pad_rows(shift), self.offset)
        return objective

    def compute_curvature(self, linear: np.ndarray) -> np.ndarray:
        """Return each row's second derivative of the loss, averaged over the outputs.

        Parameters
        ----------
        linear : ndarray of shape (n_outputs, n_rows)
            The linear predictor, without the offset.

        Returns
        -------
        ndarray of shape (n_padded_rows,)
        """
        return self.compute_derivatives(linear)[1].sum(axis=0) / len(linear)

    def compute_gradient(self, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient of the unpenalised loss, and each row's curvature.

        All outputs share the curvature. A rare class has less than the average, so its gradient
        is scaled up.

        Parameters
        ----------
        linear : ndarray of shape (n_outputs, n_rows)
            The linear predictor, without the offset.

        Returns
        -------
        gradient : ndarray of shape (n_columns + 1, n_outputs)
        curvature : ndarray of shape (n_padded_rows,)
        """
        first, second, _ = self.compute_derivatives(linear)
        if len(first) == 1:
            return self.X @ first.T, second[0]
        output_curvature = second.sum(axis=1, keepdims=True)
        scaled = first * np.sqrt(output_curvature.mean() / output_curvature)
        n_directions = len(second) - self.family.n_redundant_outputs
        return self.X @ scaled.T, second.sum(axis=0) / n_directions

    def compute_gains(
        self,
        columns: np.ndarray,
        gradient: np.ndarray,
        curvature: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the effect of adding each group of consecutive columns to a fitted model.

        Parameters
        ----------
        columns : ndarray of int
            The fitted model's columns.
        gradient, curvature : ndarray
            The result of `compute_gradient` for that model.
        starts, stops : ndarray of int
            The column range of each group.

        Returns
        -------
        decreases : ndarray
            The decrease that one Newton step predicts: half of Rao's score statistic. It is exact
            for the Gaussian family, and a coarse approximation for the multinomial.
        log_occam_factors : ndarray
            The amount by which the group's parameters lower the log marginal likelihood.
        """
        active, penalties = np.concatenate((columns, [self.n_columns])), self.penalties
        return compute_score_tests(self.X, active, curvature, penalties, gradient, starts, stops)

    def compute_derivatives(self, linear: np.ndarray) -> np.ndarray:
        """Return the derivatives of each row's weighted loss, as `newton.evaluate_loss` does.

        Parameters
        ----------
        linear : ndarray of shape (n_outputs, n_rows)
            The linear predictor, without the offset.

        Returns
        -------
        ndarray of shape (3, n_outputs, n_padded_rows)
        """
        padded, derivatives = np.zeros(self.targets.shape), np.zeros((3, *self.targets.shape))
        padded[:, : self.n_rows] = linear
        padded = add_offset(padded, self.offset)
        evaluate_loss(self._loss_code, padded, self.targets, self.weights, derivatives)
        return derivatives


def allocate_design(n_columns: int, n_rows: int) -> np.ndarray:
    """Allocate a transposed design matrix for `Objective.from_design`.

    Parameters
    ----------
    n_columns, n_rows : int

    Returns
    -------
    ndarray of shape (n_columns + 1, n_padded_rows)
        Zeros, followed by the intercept's row of ones.
    """
    design = _allocate_aligned(n_columns + 1, n_rows)
    design[-1, :n_rows] = 1.0
    return design


def _pad_rows(values: np.ndarray) -> np.ndarray:
    padded = _allocate_aligned(*values.shape)
    padded[:, : values.shape[1]] = values
    return padded


def _allocate_aligned(n_columns: int, n_rows: int) -> np.ndarray:
    """Allocate padded zeros on a 64-byte boundary: a load across cache lines costs double."""
    shape = n_columns, -(-n_rows // ROW_BLOCK_SIZE) * ROW_BLOCK_SIZE
    buffer = np.zeros(shape[0] * shape[1] + 8)
    return buffer[-buffer.ctypes.data % 64 // 8 :][: shape[0] * shape[1]].reshape(shape)
