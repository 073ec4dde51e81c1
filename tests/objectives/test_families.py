from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fsrepro.objectives import BINOMIAL, Outcome, infer_family
from fsrepro.objectives.newton import LOSS_CODES, evaluate_loss


@pytest.fixture(params=[0, 2, 3], ids=["gaussian", "binomial", "multinomial"])
def outcome(request):
    rng, n_classes = np.random.default_rng(0), request.param
    y = rng.integers(n_classes, size=80) if n_classes else rng.normal(size=80)
    classes = np.unique(y) if n_classes else None
    family = infer_family(classes)
    targets = family.encode_target(y, classes)[0]
    return Outcome(family, targets, rng.uniform(0.5, 2, 80), rng.normal(size=targets.shape))


def test_family_loss_and_derivatives_match_kernel(outcome):
    family, targets, weights = outcome.family, outcome.targets, outcome.weights
    linear = np.random.default_rng(1).normal(size=targets.shape)
    expected = np.zeros((3, *targets.shape))
    code = LOSS_CODES[family.kernel_loss]
    loss = evaluate_loss(code, linear + outcome.offset, targets, weights, expected)
    assert outcome.compute_losses(linear) @ weights / family.loss_factor == pytest.approx(loss)
    actual = np.array(family.compute_derivatives(targets, linear, outcome.offset))
    np.testing.assert_allclose(actual * weights, expected[:2], atol=1e-10)


@pytest.mark.parametrize("has_offset", [False, True])
def test_null_intercept_matches_mean_target(outcome, has_offset):
    outcome = outcome if has_offset else replace(outcome, offset=None)
    outcome = outcome.take_rows(np.arange(10, 70))
    linear = outcome.fit_null_intercept()[:, None]
    residuals = outcome.family.compute_derivatives(outcome.targets, linear, outcome.offset)[0]
    np.testing.assert_allclose(outcome.average_rows(residuals), 0, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_fold_aurocs_keep_ties_under_rounding_error(seed):
    rng = np.random.default_rng(seed)
    logits, y = rng.normal(size=4)[rng.integers(4, size=60)], rng.integers(2, size=60)
    rounded = logits * (1 + np.finfo(float).eps * rng.integers(-4, 5, size=60))
    outcome = Outcome(BINOMIAL, y[None] * 1.0, np.ones(60))
    aurocs = BINOMIAL.compute_aurocs(outcome, rounded[None, None], [slice(None)])
    assert aurocs[0, 0] == pytest.approx(roc_auc_score(y, logits), abs=1e-12)
