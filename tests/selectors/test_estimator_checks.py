import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import fsrepro

SELECTORS = [getattr(fsrepro, name) for name in fsrepro.__all__ if name.endswith("Selector")]
MODELS = [fsrepro.CHATClassifier(), fsrepro.LMNetworkClassifier(), fsrepro.TableEncoder()]
MODELS += [
    fsrepro.SubsetClassifier(),
    fsrepro.SubsetRegressor(),
    fsrepro.SubsetRegressor(curves=False),
]


@parametrize_with_checks(MODELS + [selector(GaussianNB()) for selector in SELECTORS])
def test_estimator_passes_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector_class", SELECTORS)
def test_selector_docstring_includes_shared_parameters_and_attributes(selector_class):
    assert "\nmax_cost :" in selector_class.__doc__ and "\nsupport_ :" in selector_class.__doc__
