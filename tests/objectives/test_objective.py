import numpy as np
import pytest
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression, Ridge

from fsrepro.objectives import BINOMIAL, GAUSSIAN, MULTINOMIAL, Objective
from fsrepro.objectives.families import GaussianFamily
from fsrepro.objectives.newton import LOSS_CODES, evaluate_loss

N_OUTPUTS = {GAUSSIAN: 2, BINOMIAL: 1, MULTINOMIAL: 3}


def make_data(family, seed):
    """Generate columns on different scales, targets, weights with some zeros, and penalties."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(80, 200), 7))
    signal = X[:, :3] @ rng.normal(size=(3, N_OUTPUTS[family]))
    if family == GAUSSIAN:
        targets = (signal + rng.normal(size=signal.shape)) * 10.0 ** rng.integers(-6, 9)
    elif family == BINOMIAL:
        targets = (signal + rng.logistic(size=signal.shape) > 0) * 1.0
    else:
        targets = np.eye(3)[(signal + rng.gumbel(size=signal.shape)).argmax(axis=1)]
    X *= 10.0 ** rng.uniform(-1, 2, 7)
    return X, targets, rng.choice([0, 0.5, 1, 3], len(X)), 10.0 ** rng.uniform(-2, 1, 7)


def compute_value(objective, coefficients):
    """Evaluate the penalised loss with the compiled kernel."""
    code, derivatives = (
        LOSS_CODES[objective.family.kernel_loss],
        np.zeros((3, *objective.targets.shape)),
    )
    data = coefficients @ objective.X, objective.targets, objective.weights
    return (
        evaluate_loss(code, *data, derivatives) + (objective.penalties * coefficients**2).sum() / 2
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", N_OUTPUTS, ids=repr)
def test_fit_matches_sklearn_from_any_start(family, seed):
    X, targets, weights, penalties = make_data(family, seed)
    mask = np.arange(7) % 3 != seed % 3
    # A uniform penalty on rescaled columns is equivalent to per-column penalties.
    scaled = (X / np.sqrt(penalties))[:, mask]
    if family == GAUSSIAN:
        expected = Ridge(1.0).fit(scaled, targets, weights).predict(scaled)
    else:
        labels = targets.argmax(axis=1) if family == MULTINOMIAL else targets[:, 0]
        model = LogisticRegression(solver="newton-cholesky", tol=1e-12)
        expected = model.fit(scaled, labels, weights).decision_function(scaled)
    if family == MULTINOMIAL:
        expected -= expected.mean(axis=1, keepdims=True)
    objective = Objective(family, X, targets, weights, penalties)
    for start in (0.0, np.random.default_rng(0).normal(size=(N_OUTPUTS[family], 8)) / 20):
        fits = objective.fit([mask], start)
        assert fits.converged.all() and not fits.coefficients[0, :, :-1][:, ~mask].any()
        actual = fits.predictions[0].T.reshape(expected.shape)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-7 * np.abs(expected).max())


@pytest.mark.parametrize("family", [BINOMIAL, MULTINOMIAL], ids=repr)
def test_kernel_loss_matches_log_loss(family):
    X, targets, weights, penalties = make_data(family, 0)
    w = np.random.default_rng(0).normal(size=(N_OUTPUTS[family], 8))
    logits, indicators = X @ w[:, :-1].T + w[:, -1], targets
    if family == BINOMIAL:
        logits, indicators = np.hstack([0 * logits, logits]), np.hstack([1 - targets, targets])
    expected = -weights @ (indicators * log_softmax(logits, axis=1)).sum(axis=1)
    expected += (penalties * w[:, :-1] ** 2).sum() / 2
    actual = compute_value(Objective(family, X, targets, weights, penalties), w)
    assert actual == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("family", N_OUTPUTS, ids=repr)
def test_gains_predict_objective_decrease(family):
    X, targets, weights, penalties = make_data(family, 1)
    X[:, 6], penalties[[0, 6]] = X[:, 0], 0
    objective = Objective(family, X, targets, weights, penalties)
    mask = np.arange(7) < 3
    fits = objective.fit([mask, *(mask | np.eye(7, dtype=bool))])
    before, *after = (compute_value(objective, w) for w in fits.coefficients)
    derivatives, columns, candidates = (
        objective.compute_gradient(fits.predictions[0]),
        np.arange(3),
        np.arange(3, 7),
    )
    gains, _ = objective.compute_gains(columns, *derivatives, candidates, candidates + 1)
    rtol = {GAUSSIAN: 1e-6, BINOMIAL: 0.15, MULTINOMIAL: 0.25}[family]
    np.testing.assert_allclose(gains[:3], before - np.array(after[3:6]), rtol=rtol)
    assert gains[3] == 0
    (joint_gain,), _ = objective.compute_gains(
        columns, *derivatives, candidates[:1], candidates[-1:]
    )
    joint_value = compute_value(objective, objective.fit([np.arange(7) < 6]).coefficients[0])
    assert joint_gain == pytest.approx(before - joint_value, rel=rtol)


@pytest.mark.parametrize("max_cholesky", [0, 100])
@pytest.mark.parametrize("family", N_OUTPUTS, ids=repr)
def test_lbfgs_matches_newton(family, max_cholesky, monkeypatch):
    objective, columns = Objective(family, *make_data(family, 2)), np.array([5, 0, 2, 1])
    start = np.zeros((N_OUTPUTS[family], 5))
    _, expected = objective.fit_columns(columns, start)
    monkeypatch.setattr("fsrepro.objectives.objective.MAX_NEWTON_COEFFICIENTS", 0)
    monkeypatch.setattr("fsrepro.objectives.quasi_newton.MAX_CHOLESKY_COLUMNS", max_cholesky)
    _, actual = objective.fit_columns(columns, start)
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("max_newton", [0, 150])
@pytest.mark.parametrize("family", N_OUTPUTS, ids=repr)
def test_offset_shifts_coefficients(family, max_newton, monkeypatch):
    monkeypatch.setattr("fsrepro.objectives.objective.MAX_NEWTON_COEFFICIENTS", max_newton)
    X, targets, weights, _ = make_data(family, 3)
    X, targets, columns = X / X.std(axis=0), targets / np.abs(targets).max(), np.arange(7)
    shift = np.array([0.5, -0.2, -0.3])[: N_OUTPUTS[family]]
    start, offset = np.zeros((len(shift), 8)), X[:, :1] * shift
    expected, expected_linear = Objective(family, X, targets, weights).fit_columns(columns, start)
    objective = Objective(family, X, targets, weights, offset=offset)
    actual, linear = objective.fit_columns(columns, start)
    expected[:, 0] -= shift
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    np.testing.assert_allclose(linear + offset.T, expected_linear, atol=1e-4)
    np.testing.assert_allclose(objective.compute_gradient(linear)[0], 0, atol=1e-4)


def test_unknown_family_is_rejected():
    class UnknownFamily(GaussianFamily):
        kernel_loss = "unknown"

    for family in (UnknownFamily(), 2):
        with pytest.raises(ValueError, match="kernel_loss"):
            Objective(family, np.eye(3), np.eye(3))
    with pytest.raises(ValueError, match="LOSS_CODES"):
        evaluate_loss(len(LOSS_CODES), np.eye(3), np.eye(3), np.ones(3), np.zeros((3, 3, 3)))


def test_fit_recovers_coefficients_from_soft_targets():
    X = np.random.default_rng(0).normal(size=(50, 2))
    fits = Objective(BINOMIAL, X, expit(X @ [2, -1]), intercept=False).fit([[True, True]])
    np.testing.assert_allclose(fits.coefficients.ravel(), [2, -1, 0], atol=1e-9)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-8])
@pytest.mark.parametrize("family", [BINOMIAL, MULTINOMIAL], ids=repr)
def test_fit_on_separable_classes_converges_only_with_penalty(family, tolerance):
    rng = np.random.default_rng(0)
    y = np.arange(90) % max(2, N_OUTPUTS[family])
    # The first column separates every row, the second a few, and the third none.
    X = np.column_stack([y + rng.random(90) / 2, (y == 1) & (rng.random(90) < 0.2), rng.random(90)])
    targets = np.eye(3)[y] if family == MULTINOMIAL else y
    for penalty, expected in ((0, [False, False, True]), (1e-4, [True, True, True])):
        fits = Objective(family, X, targets, penalties=penalty).fit(np.eye(3), tolerance=tolerance)
        assert fits.converged.tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GAUSSIAN, np.eye(3), [1, 2]), "3 rows"),
        ((MULTINOMIAL, np.eye(3), [0, 1, 2]), "MultinomialFamily.* 1 column"),
        ((GAUSSIAN, np.eye(3), [1, 2, 3], -1.0), "weights.*negative"),
    ],
)
def test_objective_rejects_invalid_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        Objective(*arguments)
