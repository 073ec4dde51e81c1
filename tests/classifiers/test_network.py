import numpy as np
import pytest
from sklearn.datasets import load_iris

from fsrepro import LMNetworkClassifier
from fsrepro.classifiers import levenberg_marquardt as lm
from fsrepro.classifiers.network import draw_nguyen_widrow_weights


def make_random_problem(n_outputs, n_rows):
    rng = np.random.default_rng(n_outputs + n_rows)
    weights = lm.Weights(rng.normal(size=(3, 5)), rng.normal(size=(n_outputs, 4)))
    return weights, lm.append_bias(rng.normal(size=(n_rows, 4))), rng.random((n_outputs, n_rows))


def approximate_jacobian(weights, inputs, logistic):
    steps = 1e-6 * np.eye(weights.hidden.size + weights.output.size)

    def compute_outputs(step):
        return lm.propagate_forward(weights.add_step(step), inputs, logistic)[1].ravel()

    return np.column_stack(
        [(compute_outputs(step) - compute_outputs(-step)) / 2e-6 for step in steps]
    )


@pytest.mark.parametrize("logistic", [False, True])
@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("n_rows", [7, 40, 300])
def test_training_step_matches_finite_difference_jacobian(n_rows, n_outputs, logistic, monkeypatch):
    # 7 rows use the dual system, 40 the primal system, and 300 the primal system in blocks.
    monkeypatch.setattr(lm, "MAX_PAIR_BYTES", 1)
    weights, inputs, targets = make_random_problem(n_outputs, n_rows)
    J = approximate_jacobian(weights, inputs, logistic)
    residuals = (targets - lm.propagate_forward(weights, inputs, logistic)[1]).ravel()

    def apply_damped_step(damping):
        return weights.add_step(
            np.linalg.solve(J.T @ J + damping * np.eye(J.shape[1]), J.T @ residuals)
        )

    def compute_loss(point):
        return np.mean((targets - lm.propagate_forward(point, inputs, logistic)[1]) ** 2)

    expected = next(
        p
        for p in map(apply_damped_step, 10.0 ** np.arange(-3, 10))
        if compute_loss(p) < compute_loss(weights)
    )
    trained, losses, _ = lm.train_network(weights, inputs, targets, logistic, 1)
    np.testing.assert_allclose(trained.hidden, expected.hidden, atol=1e-5)
    np.testing.assert_allclose(trained.output, expected.output, atol=1e-5)
    np.testing.assert_allclose(losses, [compute_loss(weights), compute_loss(expected)], rtol=1e-5)


@pytest.mark.parametrize("output", ["linear", "logistic"])
def test_network_fits_three_classes_with_decreasing_loss(output):
    X, y = load_iris(return_X_y=True)
    model = LMNetworkClassifier(5, 40, output, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    assert (np.diff(model.loss_curve_) < 0).all()
    assert model.loss_ == pytest.approx(np.mean((model.compute_outputs(X) - np.eye(3)[y]) ** 2))


def test_compute_activations_equals_tanh_within_rounding():
    magnitudes = np.r_[0, np.geomspace(1e-300, 1e300, 601), np.linspace(0, 25, 9_999), np.inf]
    sums = np.array([magnitudes, -magnitudes, np.full_like(magnitudes, np.nan)])
    activations = lm.compute_activations(sums)
    np.testing.assert_allclose(activations[:-1], np.tanh(sums), rtol=2e-15, equal_nan=True)
    assert (activations[-1] == 1).all()


def test_training_stops_when_gradient_vanishes():
    model = LMNetworkClassifier(4, 700, random_state=0).fit([[0], [1], [2]], [0, 1, 0])
    assert model.n_iter_ < 700
    assert model.loss_ < 1e-15


def test_nguyen_widrow_weights_have_expected_norm_on_rescaled_inputs():
    X = np.array([[0.0, 10.0], [4.0, 11.0]])
    weights = draw_nguyen_widrow_weights(X, 9, np.random.default_rng(0))
    np.testing.assert_allclose(np.linalg.norm(weights[:, :2] * [2, 0.5], axis=1), 0.7 * 3)
    centre_inputs = weights @ [2, 10.5, 1]
    np.testing.assert_allclose(np.abs(centre_inputs), np.abs(np.linspace(-2.1, 2.1, 9)), atol=1e-12)


@pytest.mark.parametrize("params", [{"n_hidden": 0}, {"max_iter": 0}, {"output": "relu"}])
def test_network_error_names_invalid_parameter(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        LMNetworkClassifier(**params).fit([[0], [1]], [0, 1])
