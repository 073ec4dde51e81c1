"""A model file holds no ID and no row, and yet validation detects the training rows."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsrepro import SubsetClassifier, SubsetRegressor, load_model, save_model
from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.cli import main
from fsrepro.workflow import validate_file

SELECT = ["select", "train.csv", "--target", "ill", "--save", "m.json", "--folds", "2"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw_patients(row_count, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": rng.normal(78, 15, row_count).round(1),
            "crp": rng.lognormal(size=row_count).round(2),
            "smokes": rng.random(row_count) < 0.4,
            "ward": rng.choice(["east", "west", "north"], row_count),
        }
    )
    latent = table["weight"] / 15 + 2 * table["smokes"] + rng.normal(size=row_count)
    return table.assign(ill=np.where(latent > 6, "yes", "no"))


def save_classifier(X, y, **parameters):
    save_model(SubsetClassifier(**parameters).fit(X, y), "m.json", X, y)
    return load_model("m.json")


def assert_stopped(function, *arguments):
    with pytest.raises(DiagnosticError) as raised:
        function(*arguments)
    assert raised.value.diagnostic.code == "training_rows_in_validation"
    return raised.value.diagnostic.values["count"]


def test_outputs_quote_no_identifier_or_skipped_line():
    def write_table(path, seed):
        table = draw_patients(120, seed)
        table.insert(0, "patient_id", [f"Smith-{row // 3:04}" for row in range(120)])
        table["remark"] = [f"Seen by Jones {row}" for row in range(120)]
        table.loc[table.index[table["ill"] == "yes"][:8], "comment"] = [
            f"Referred by Jones {index}" for index in range(8)
        ]
        table.loc[4, ["patient_id", "remark"]] = "SMITH-0001", "SEEN BY JONES 0"
        Path(path).write_text(table.to_csv(index=False) + "Mary Major withdrew consent\n")

    write_table("train.csv", 0), write_table("new.csv", 1)
    assert main([*SELECT, "--no-yardsticks", "--report", "r.html"]) == 0
    assert main(["validate", "m.json", "new.csv", "--report", "v.html"]) == 0
    for name in ("m.json", "r.html", "v.html"):
        text = Path(name).read_text("utf-8").lower()
        assert "line 122" in text and (name == "v.html" or "with 8 different values" in text)
        assert [word for word in ("smith-", "by jones", "mary major") if word in text] == []


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("remark", [f"Seen by Jones {row}" for row in range(120)]),
        ("comment", ["Call Jones", "Mary moved", *[None] * 118]),
        ("patient", [f"Smith {row // 8}" for row in range(120)]),
        ("mrn", 884_213 + 17 * np.arange(120)),
    ],
)
def test_save_model_refuses_selected_identifier(name, cells):
    table = draw_patients(120, 0).assign(**{name: cells})
    X, y = table.drop(columns="ill"), table["ill"]
    with pytest.raises(DiagnosticError) as raised:
        save_classifier(X, y, keep=[name])
    assert raised.value.diagnostic.columns == (name,) and not Path("m.json").exists()
    save_classifier(X, y, keep=["weight"], max_features=1)
    assert str(cells[0]) not in Path("m.json").read_text("utf-8")


@pytest.mark.parametrize("columns", [["weight", "crp", "smokes"], ["smokes", "ward"]])
def test_validate_stops_on_training_rows(columns):
    training = draw_patients(600, 0)
    training.to_csv("train.csv", index=False)
    size = ["--keep", *columns, "--max-features", str(len(columns))]
    assert main([*SELECT, "--no-yardsticks", *size]) == 0
    model, external = load_model("m.json"), draw_patients(700, 1)
    assert validate_file(model, write_semicolon_file(external)).validation.score > 0.6
    mixed = pd.concat([training, external[:100]]).sample(frac=1, random_state=0).iloc[:, ::-1]
    mixed = mixed.assign(smokes=mixed["smokes"].astype(int), ward=mixed["ward"].str.upper())
    assert 500 <= assert_stopped(validate_file, model, write_semicolon_file(mixed)) <= 700
    assert_stopped(model.validate, mixed.astype({"crp": np.float32}), mixed["ill"])
    assert_stopped(model.validate, training[:50], training["ill"][:50])


def write_semicolon_file(table):
    table.to_csv("new.csv", index=False, sep=";", decimal=",")
    return "new.csv"


def test_validate_stops_on_training_rows_of_regressor():
    table = draw_patients(200, 0)
    X, y = table[["smokes"]], table["weight"] + table["crp"]
    save_model(SubsetRegressor().fit(X, y), "m.json", X, y)
    assert_stopped(load_model("m.json").validate, X, y)


def test_validate_stops_on_training_rows_if_many_rows_share_their_values():
    def draw_scores(seed):
        rng = np.random.default_rng(seed)
        is_ill = rng.random(500) < 0.5
        scores = np.where(is_ill[:, None], rng.integers(1, 11, (500, 5)), 1)
        return pd.DataFrame(scores).add_prefix("score"), is_ill

    model = save_classifier(*draw_scores(0))
    assert 150 <= assert_stopped(model.validate, *draw_scores(0)) <= 300
    assert model.validate(*draw_scores(1)).score > 0.9


@pytest.mark.parametrize("design", ["random", "narrow", "factorial", "numbered"])
@pytest.mark.parametrize("level_count", [2, 20])
def test_validate_accepts_rows_that_coincide_by_chance(design, level_count):
    def draw_table(seed, spread):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(0, spread * level_count / 3, (400, 3)).round())
        if design == "factorial":
            X = pd.DataFrame(product(range(level_count), range(5), range(8)))
        X = X.add_prefix("x").assign(**({"row": range(400)} if design == "numbered" else {}))
        return X, X["x0"] + rng.normal(size=len(X)) > 0.5

    model = save_classifier(*draw_table(0, 1), keep=["x0"], max_features=1)
    X, y = draw_table(1, 0.7 if design == "narrow" else 1)
    assert len(model.validate(X, y).predictions) == len(X)


def test_row_sketch_does_not_reveal_single_row():
    table = draw_patients(4000, 0)
    X, y = table[["weight", "crp"]], table["ill"]
    model = save_classifier(X, y, min_features=2)
    (sketch,) = model.row_sketches
    assert 0.4 < sketch.bits.mean() < 0.5  # the probability of a match for any other row
    assert len(sketch.bits) < 1.5 * len(X)
    assert model.validate(X[:12], y[:12]).score > 0.5
