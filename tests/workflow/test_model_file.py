import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from fsrepro import SubsetClassifier, SubsetRegressor, load_model, save_model
from fsrepro.objectives.families import GaussianFamily

RELEASED = Path(__file__).parents[1] / "released"


def make_cohort(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "größe": rng.normal(size=n_rows) * 10.0 ** rng.integers(-6, 7),
            "lab": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(size=n_rows)),
            "town": rng.choice([None, '[\n1, 2]"', *(f"t{n}" for n in range(40))], n_rows),
            "smokes": rng.random(n_rows) < 0.4,
        }
    )
    return X, X["größe"] / X["größe"].std() + X["lab"].isna() + rng.normal(size=n_rows)


TARGETS = {
    "numbers": lambda latent: 1000 * latent,
    "booleans": lambda latent: latent > 0,
    "codes": lambda latent: 1 + (latent > 0),
    "text": lambda latent: np.where(latent > 0, "dead", "well"),
    "three": lambda latent: np.digitize(latent, [-1, 1]),
}


def fit_model(target="text", seed=0):
    X, latent = make_cohort(200, seed)
    y, estimator_type = (
        TARGETS[target](latent),
        SubsetRegressor if target == "numbers" else SubsetClassifier,
    )
    return estimator_type(min_features=4, curves=seed % 2 == 0).fit(X, y), X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("target", TARGETS)
def test_loaded_model_matches_fitted_predictions(target, seed, tmp_path):
    model, X, y = fit_model(target, seed)
    save_model(model, path := tmp_path / "m.json", X, y)
    loaded, X_new = load_model(path), make_cohort(100, seed)[0].assign(town=["new", None] * 50)
    for rows in (X, X_new):
        assert loaded.predict(rows.iloc[:, ::-1]).tolist() == model.predict(rows).tolist()
        if target != "numbers":
            actual, expected = loaded.predict_proba(rows), model.predict_proba(rows)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)
    before = path.read_bytes()
    save_model(loaded, path)
    assert path.read_bytes() == before


def test_model_fitted_on_array_uses_column_indices(tmp_path):
    X = np.random.default_rng(0).normal(size=(80, 4))
    model = SubsetRegressor(max_features=1).fit(X, X[:, 2])
    save_model(model, tmp_path / "m.json", X, X[:, 2])
    loaded = load_model(tmp_path / "m.json")
    assert loaded.columns == [2] and loaded.validate(X + 1, X[:, 2] + 1).score > 0.8


def test_predictions_report_positive_class_probability(tmp_path):
    model, X, y = fit_model()
    save_model(model, tmp_path / "m.json")
    loaded = load_model(tmp_path / "m.json")
    assert loaded.positive == "dead" == model.classes_[0]
    assert loaded.predictions(X)["probability"].tolist() == model.predict_proba(X)[:, 0].tolist()
    assert loaded.validate(X, y).score > 0.7


def test_released_model_file_reproduces_predictions():
    expected = pd.read_csv(RELEASED / "model_predictions.csv")
    actual = load_model(RELEASED / "model.json").predictions(expected)
    np.testing.assert_allclose(actual["probability"], expected["probability"], rtol=0, atol=1e-12)
    assert actual["prediction"].tolist() == expected["prediction"].tolist()


def test_load_model_rejects_truncated_file(tmp_path):
    content = (RELEASED / "model.json").read_bytes()
    for length in range(40, len(content) - 2, 97):
        (tmp_path / "m.json").write_bytes(content[:length])
        with pytest.raises(ValueError, match="truncated"):
            load_model(tmp_path / "m.json")


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n1,2\n", b"[1]", b'{"format_version": 1}', b"\x80\x04K\x01.", b"[" * 10**5],
    ids=lambda content: repr(content[:9]),
)
def test_non_model_file_is_neither_loaded_nor_overwritten(content, tmp_path):
    (path := tmp_path / "m.json").write_bytes(content)
    with pytest.raises(ValueError, match="is not an fsrepro model"):
        load_model(path)
    if content:
        with pytest.raises(ValueError, match=r"m\.json exists and is not"):
            save_model(load_model(RELEASED / "model.json"), path)
        assert path.read_bytes() == content


def find_curve(document):
    return next(term for term in document["terms"] if "knots" in term)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(format_version=3), "version 3.*Upgrade"),
        (lambda d: d.pop("intercept"), "must contain.*'intercept'"),
        (lambda d: d.update(intercept=["1"]), r"intercept\[0\]"),
        (lambda d: d.update(intercept=[float("nan")]), "NaN"),
        (lambda d: d.update(intercept=[10**400]), "is invalid"),
        (lambda d: d.update(intercept=[1, 2]), "intercept must have length 1"),
        (lambda d: d.update(code="print(1)"), "must not contain.*'code'"),
        (lambda d: d.update(positive="other"), "positive must"),
        (lambda d: d.update(cutoffs=None), "cutoffs must"),
        (lambda d: d["terms"].pop(), "population.columns"),
        (lambda d: d["terms"].append(d["terms"][0]), "terms must have distinct"),
        (lambda d: find_curve(d).update(knots=[True]), r"knots\[0\] must be number"),
        (lambda d: find_curve(d)["knots"].reverse(), "knots of column .* increasing"),
        (lambda d: find_curve(d)["effects"][0].pop(), "effects of column"),
    ],
)
def test_load_model_reports_invalid_field(edit, message, tmp_path):
    edit(document := json.loads((RELEASED / "model.json").read_bytes()))
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "m.json")


def test_save_model_rejects_family_that_format_cannot_store(tmp_path):
    class CustomFamily(GaussianFamily):
        pass

    class CustomRegressor(SubsetRegressor):
        _family = CustomFamily()

    with pytest.raises(ValueError, match="CustomFamily"):
        save_model(CustomRegressor().fit(*make_cohort(50, 0)), tmp_path / "m.json")


def test_failed_save_leaves_no_file(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=[0.5, 1.5])
    with pytest.raises(ValueError, match="Column labels"):
        save_model(SubsetRegressor().fit(X, X[0.5]), tmp_path / "m.json")
    for model in (Ridge().fit(X.to_numpy(), X[0.5]), SubsetRegressor()):
        with pytest.raises(TypeError, match=f"fitted Subset.*got {type(model).__name__}"):
            save_model(model, tmp_path / "m.json")
    assert not list(tmp_path.iterdir())
