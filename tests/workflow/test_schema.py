"""A later table is read as the training table was, or is refused by column and cause."""

import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from fsrepro import SubsetRegressor, TableEncoder, assess, load_model, save_model
from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.cli import main
from fsrepro.tables import frames, read_study
from fsrepro.workflow import SelectionConfig, predict_file, run_selection, validate_file

RELEASED = Path(__file__).parents[1] / "released"
ROW_COUNT = 120
WEIGHTS = np.random.default_rng(0).uniform(50, 100, ROW_COUNT).round(1)
CODES = np.arange(ROW_COUNT) % 4


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_table(cells, signal):
    noise = np.random.default_rng(1).normal(0, 0.01, len(signal))
    return pd.DataFrame({"x": cells, "y": (signal + noise).round(4)})


def select_model(path, **options):
    options |= {"groups": False, "time": False, "yardsticks": False, "folds": 2}
    save_model(run_selection(SelectionConfig(table=path, target="y", **options)).model, "m.json")
    return load_model("m.json")


def train_on_csv(cells, signal, **options):
    make_table(cells, signal).to_csv("train.csv", index=False)
    return select_model("train.csv", **options)


def train_in_python(cells, signal):
    table = make_table(cells, signal)
    save_model(SubsetRegressor().fit(table[["x"]], table["y"]), "m.json")
    return load_model("m.json")


def predict_path(model, path, **options):
    return predict_file(model, path, **options).predictions["prediction"].tolist()


def predict_cells(model, cells, separator=",", **options):
    table = pd.DataFrame({"x": cells, "other": "a"})
    table.to_csv("new.csv", index=False, sep=separator)
    return predict_path(model, "new.csv", **options)


def predict_frame(model, cells):
    return model.predict(pd.DataFrame({"x": cells})).tolist()


def assert_refused(code, function, *arguments):
    with pytest.raises(DiagnosticError) as raised:
        function(*arguments)
    assert (raised.value.diagnostic.code, raised.value.diagnostic.columns) == (code, ("x",))
    return str(raised.value)


def match_approximately(expected):
    return pytest.approx(expected, rel=0.03, abs=0.06)


@pytest.mark.parametrize(
    ("pattern", "accepted", "refused"),
    [
        ("{} kg", ["70 kg", "70 KG", "70", "<70 kg"], {"154 lb": "'lb'.*'kg'"}),
        ("{} mU/L", ["70 mu/l"], {"70 MU/l": "'MU/l'.*'mU/L'"}),
        ("${}", ["$70", "70 $", "70"], {"€70": r"'€'.*'\$'"}),
        ("{}%", ["70%", "70 %"], {"0.7": "no unit.*'%'.*5% as 0.05"}),
        ("{} lbs", ["70 lb", "70 lbs"], {"70 kgs": "'kgs'.*'lbs'"}),
        ("{} ms", ["70 ms"], {"70 m": "'m'.*'ms'"}),
        ("{}", ["70"], {"70%": "'%'.*no unit", "70:00:00": "'h:mm:ss'", "70 kg": "'kg'"}),
        ("{:.0f}:00:00", ["70:00:00"], {"2.9": "no unit.*'h:mm:ss'"}),
    ],
)
def test_predict_requires_training_unit(pattern, accepted, refused):
    model = train_on_csv(list(map(pattern.format, WEIGHTS)), WEIGHTS)
    for predict in (predict_cells, predict_frame):
        assert predict(model, accepted) == match_approximately([70] * len(accepted))
        for cell, units in refused.items():
            with pytest.raises(DiagnosticError, match=f"column 'x'.*{units}") as raised:
                predict(model, [cell])
            assert raised.value.diagnostic.code == "unit_changed"


def test_loaded_model_refuses_fractions_for_percentages():
    model = train_on_csv([f"{weight}%" for weight in WEIGHTS], WEIGHTS)
    assert predict_frame(model, WEIGHTS) == match_approximately(WEIGHTS)
    assert_refused("fraction_for_percentage", predict_frame, model, WEIGHTS / 100)


def test_validate_requires_training_unit_of_target():
    table = make_table(WEIGHTS, WEIGHTS)
    table.assign(y=table["y"].map("{} kg".format)).to_csv("train.csv", index=False)
    model, weights = select_model("train.csv"), WEIGHTS[:30] + 0.05
    pd.DataFrame({"x": weights, "y": [f"{w} kg" for w in weights]}).to_csv("new.csv", index=False)
    assert validate_file(model, "new.csv", groups=False).validation.score > 0.99
    Path("new.csv").write_text(Path("new.csv").read_text().replace("kg", "lb"))
    with pytest.raises(DiagnosticError, match=r"column 'y'.*'lb'.*'kg'"):
        validate_file(model, "new.csv")


def test_predict_uses_training_decimal_mark():
    gravity = (1 + WEIGHTS / 2000).round(3)
    model = train_on_csv([f"{g:.3f}".replace(".", ",") for g in gravity], WEIGHTS, decimal=",")
    expected = predict_frame(model, [1.03, 1.045])
    assert expected == match_approximately([60, 90])
    assert predict_cells(model, ["1,030", "1,045"]) == expected
    assert predict_cells(model, ["1,030", "1,045"], ";") == expected
    assert predict_cells(model, ["1.030", "1.045"]) == expected
    assert predict_frame(model, ["1,030", "1,045"]) == expected
    assert_refused("ambiguous_decimal_mark", predict_cells, model, ["1.030"], ";")


def test_predict_refuses_ambiguous_mark_that_differs_from_training():
    model = train_on_csv(WEIGHTS / 50, WEIGHTS)
    assert_refused("ambiguous_decimal_mark", predict_cells, model, ["1,405"])
    assert predict_cells(model, ["1,405"], decimal=",") == predict_frame(model, [1.405])
    assert predict_cells(model, ["1,405", "1,5"]) == predict_frame(model, [1.405, 1.5])
    model = train_on_csv(WEIGHTS * 20, WEIGHTS)
    assert predict_cells(model, ["1,405"]) == predict_frame(model, [1405])


def test_loaded_model_applies_missing_markers():
    cells, signal = np.where(CODES == 0, -999, WEIGHTS), np.where(CODES == 0, 200, WEIGHTS)
    model = train_on_csv(cells, signal, missing=["-999", "lost"])
    frame = pd.DataFrame({"x": [-999, 70]})
    assert model.predict(frame).tolist() == match_approximately([200, 70])
    assert frame["x"].tolist() == [-999, 70]
    assert predict_frame(model, ["lost", "n/a", "-999,0"]) == match_approximately([200] * 3)


@pytest.mark.parametrize("level", ["NA", "null", "?", "None"])
def test_predict_keeps_level_that_spells_missing_value(level):
    model = train_in_python(np.array([level, "EU", "AS", None])[CODES], CODES)
    assert predict_cells(model, [level, "eu", None, "#N/A"]) == match_approximately([0, 1, 3, 3])


def test_loaded_model_refuses_level_that_pandas_read_as_missing():
    model = train_on_csv(np.array(["None", "mild", "severe", "mild"])[CODES], CODES % 2)
    assert_refused("level_read_as_missing", model.predict, pd.read_csv("train.csv"))
    assert model.predict(pd.read_csv("train.csv", keep_default_na=False))[
        :2
    ] == match_approximately([0, 1])


@pytest.mark.parametrize("train", [train_in_python, train_on_csv])
@pytest.mark.parametrize("dtype", [bool, int])
def test_predict_equates_booleans_with_one_and_zero(train, dtype):
    model = train((CODES % 2).astype(dtype), CODES % 2)
    for cells in ([True, False], ["TRUE", "FALSE"], [1, 0], [1.0, 0.0], ["true", "0"]):
        assert (
            predict_cells(model, cells)
            == predict_frame(model, cells)
            == match_approximately([1, 0])
        )
    assert_refused("levels_recoded", predict_cells, model, [1, 2] * 20)


@pytest.mark.parametrize("cells", [["m", "f"], ["male", "F"] * 20, [0, 1], ["F"] * 20, ["M"]])
def test_predict_refuses_recoded_levels(cells):
    model = train_in_python(np.where(CODES % 2, "female", "male"), CODES % 2)
    assert_refused("levels_recoded", predict_cells, model, cells)
    assert_refused("levels_recoded", predict_frame, model, cells)
    assert predict_cells(model, ["male", "other"]) == match_approximately([0, 0.5])


@pytest.mark.parametrize(
    ("pattern", "recoded"),
    [("2024-01-{:02}", ["03/01/2024"]), ("product {}", ["p1", "p2"] * 5)],
)
def test_predict_refuses_recoding_of_many_levels(pattern, recoded):
    codes = 1 + np.arange(ROW_COUNT) % 12
    model = train_in_python(list(map(pattern.format, codes)), codes)
    assert predict_cells(model, [pattern.format(3)]) == pytest.approx([3], abs=0.5)
    assert_refused("levels_recoded", predict_cells, model, recoded)


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        ([f"2019-Q{quarter}" for quarter in "1234"], ["2020-Q1", "2020-Q2"], [1.5, 1.5]),
        (["2016", "2017", "2018", "2019"], ["2020", "2021"], [1.5, 1.5]),
        ([f"2019-01-0{day}" for day in "1234"], ["2020-02-01"], [1.5]),
        (["north", "south", "east", "west"], ["north", "central"], [0, 1.5]),
    ],
)
def test_predict_accepts_later_period_or_subset_with_new_level(levels, cells, expected):
    model = train_in_python(np.array(levels)[CODES], CODES)
    assert predict_cells(model, cells * 20) == match_approximately(expected * 20)


@pytest.mark.parametrize(
    ("name", "accepted", "refused"),
    [("weight (kg)", "70 kg", "154 lb"), ("cost_$", "$70", "€70"), ("fat (%)", "70", "70%")],
)
def test_predict_accepts_unit_that_column_name_gives(name, accepted, refused):
    model = SubsetRegressor().fit(pd.DataFrame({name: WEIGHTS}), WEIGHTS)
    assert model.predict(pd.DataFrame({name: [accepted]})) == match_approximately([70])
    with pytest.raises(DiagnosticError, match="has the unit"):
        model.predict(pd.DataFrame({name: [refused]}))


@pytest.mark.parametrize("model", [SubsetRegressor(), make_pipeline(TableEncoder(), Ridge())])
def test_cross_validation_accepts_word_that_only_test_fold_has(model):
    table = make_table(["trace", *(CODES[1:] + 0.5).astype(str)], CODES)
    predictions = cross_val_predict(model, table[["x"]], table["y"], cv=3)
    assert predictions[1:] == pytest.approx(CODES[1:], abs=0.2)


def write_labelled(path, table, labels, **options):
    pyreadstat = pytest.importorskip("pyreadstat")
    write = pyreadstat.write_dta if path.endswith("dta") else pyreadstat.write_sav
    write(table, path, variable_value_labels={"x": labels}, **options)


@pytest.mark.parametrize("path", ["t.dta", "t.sav"])
@pytest.mark.parametrize("labels", [["5", "10", "20", "40"], ["low", "mid", "high", "top"]])
def test_predict_accepts_codes_or_value_labels(path, labels):
    signal = np.array([5, 10, 20, 40])[CODES]
    write_labelled(path, make_table(CODES, signal), dict(enumerate(labels)))
    model = select_model(path)
    expected = predict_path(model, path)[:4]
    assert expected == match_approximately([5, 10, 20, 40])
    for cells in (labels, [0, 1, 2, 3]):
        assert predict_cells(model, cells) == predict_frame(model, cells) == expected
    write_labelled(path, make_table(3 - CODES, signal), dict(enumerate(labels[::-1])))
    assert predict_path(model, path)[:4] == expected
    assert predict_path(train_on_csv(np.array(labels)[CODES], signal), path)[:4] == expected


def test_predict_applies_missing_codes_of_training_file():
    cells, signal = np.where(CODES == 0, 999, WEIGHTS), np.where(CODES == 0, 20, WEIGHTS)
    write_labelled("t.sav", make_table(cells, signal), {999: "Refused"})
    model = select_model("t.sav")
    assert predict_cells(model, [999, "Refused", 70]) == match_approximately([20, 20, 70])
    assert predict_frame(model, [999, 70]) == match_approximately([20, 70])


@pytest.mark.parametrize("min_packed_bytes", [0, 10**9])
def test_zero_padded_codes_stay_distinct(monkeypatch, min_packed_bytes):
    monkeypatch.setattr("fsrepro.tables.readers.text.MIN_PACKED_BYTES", min_packed_bytes)
    model = train_on_csv(np.array(["042", "0042", "0414", "5849"])[CODES], CODES)
    assert predict_cells(model, ["042", "0042", "414", "00414"]) == match_approximately(
        [0, 1, 2, 1.5]
    )
    assert_refused("ambiguous_level", predict_cells, model, [42])
    assert_refused("ambiguous_level", predict_frame, model, [42])


@pytest.mark.parametrize("min_packed_bytes", [0, 10**9])
@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["1", "1,3", "2,3", "1,2"], "0.5", None),
        (["3,1", "1,3", "2,1", "2"], "0.5", None),
        (["1", "1,3", "2,3", "1,2"], "7", None),
        (["1", "1,3", "2,3", "1,2"], "0,5", [1, 1.3, 2.3, 1.2]),
        (["1", "1,5", "5", "2,5"], "0.5", [1, 1.5, 5, 2.5]),
        (["007", "042", "100", "1200"], "0.5", [7, 42, 100, 1200]),
    ],
)
def test_read_study_tells_lists_from_numbers(monkeypatch, min_packed_bytes, cells, other, expected):
    monkeypatch.setattr("fsrepro.tables.readers.text.MIN_PACKED_BYTES", min_packed_bytes)
    table = pd.DataFrame({"x": np.array(cells)[CODES], "y": CODES, "z": other})
    table.to_csv("t.csv", index=False, sep=";")
    table = read_study("t.csv", "y", groups=False, time=False, task="regression")
    assert table.X["x"].tolist()[:4] == (expected or cells)


def test_read_study_keeps_decimal_codes_that_are_stored_as_text():
    codes = ["1.1", "1.10", "2.3", "1.2"]
    make_table(np.array(codes)[CODES], WEIGHTS).to_excel("t.xlsx", index=False)
    assert read_study("t.xlsx", "y", groups=False).X["x"].tolist()[:4] == codes


@pytest.mark.parametrize("boolean_count", [1, 60])
def test_read_study_merges_booleans_and_numbers(boolean_count):
    cells = [bool(c) if i < boolean_count else int(c) for i, c in enumerate(CODES % 2)]
    make_table(pd.Series(cells, dtype=object), WEIGHTS).to_excel("t.xlsx", index=False)
    values = read_study("t.xlsx", "y", groups=False).X["x"]
    assert pd.factorize(values)[0].tolist() == (CODES % 2).tolist()


@pytest.mark.parametrize("form", ["{}", "{} kg", "comma"])
def test_estimators_parse_numbers_in_text(form):
    cells = [str(w).replace(".", ",") if form == "comma" else form.format(w) for w in WEIGHTS]
    cells[3], cells[4] = f"<{cells[3]}", "not done"
    text, y = pd.DataFrame({"x": cells}), make_table(cells, WEIGHTS)["y"]
    numbers = pd.DataFrame({"x": np.where(np.arange(ROW_COUNT) == 4, np.nan, WEIGHTS)})
    for model in (SubsetRegressor(), make_pipeline(TableEncoder(), Ridge())):
        expected = model.fit(numbers, y).predict(numbers).tolist()
        assert model.fit(text, y).predict(text).tolist() == expected
        assert model.fit(text.to_numpy(), y).predict(text.to_numpy()).tolist() == expected
    scores = [assess(SubsetRegressor(), X, y, cv=2, random_state=0).score for X in (text, numbers)]
    assert scores[0] == scores[1] > 0.9


def test_estimator_refuses_word_among_numbers():
    table = make_table(["high", *map(str, WEIGHTS[1:])], WEIGHTS)
    assert "'high'" in assert_refused(
        "text_among_numbers", SubsetRegressor().fit, table[["x"]], WEIGHTS
    )


@pytest.mark.parametrize("cells", [CODES.astype(str), pd.Categorical((CODES + 0.5).astype(str))])
def test_estimator_keeps_declared_codes_as_categories(cells):
    assert train_in_python(cells, CODES).additive.terms[0].kind == "levels"


def test_selection_keeps_categorical_option_in_every_fold():
    model = train_on_csv(CODES + 0.5, CODES % 2, categorical=["x"], task="regression")
    assert model.additive.terms[0].kind == "levels"
    assert predict_cells(model, ["0,5", "1,5"], ";") == match_approximately([0, 1])
    table = read_study("train.csv", "y", categorical=["x"], groups=False, time=False)
    assert SubsetRegressor().fit(table.X, table.y).model_.terms[0].kind == "levels"


def test_commands_accept_encoding():
    def write_table(path, offset):
        cells = np.array(["да", "нет"])[CODES % 2]
        table = make_table(cells, CODES % 2 + offset).rename(columns={"x": "ответ"})
        table.to_csv(path, index=False, encoding="koi8-r")

    write_table("train.csv", 0), write_table("new.csv", 0.01)
    Path("costs.csv").write_text("name,price\nответ,3\n", "koi8-r")
    options = ["--encoding", "koi8-r", "--no-groups"]
    select = ["select", "train.csv", "--target", "y", "--costs", "costs.csv", "--save", "m.json"]
    assert main([*select, "--no-yardsticks", "--no-time", "--folds", "2", *options]) == 0
    assert main(["predict", "m.json", "new.csv", "--out", "p.csv", *options[:2]]) == 0
    assert main(["validate", "m.json", "new.csv", *options]) == 0
    Path("utf8.csv").write_text(Path("new.csv").read_text("koi8-r"), "utf-8")
    for name in ("new", "utf8"):  # the stored encoding applies to all but Unicode
        assert main(["predict", "m.json", f"{name}.csv", "--out", f"{name}.out.csv"]) == 0
        assert Path(f"{name}.out.csv").read_bytes() == Path("p.csv").read_bytes()
    assert load_model("m.json").table()["value"].tolist()[1:3] == ["да", "нет"]
    assert pd.read_csv("p.csv")["prediction"].tolist() == match_approximately(CODES % 2)


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: document.update(family="poisson", link="log"),
        lambda document: document.update(baseline_hazard={"times": [1]}),
        lambda document: document["terms"][0].update(type="pair"),
        lambda document: document["terms"][0].update(end_slopes=[[1, 1]]),
        lambda document: document["schema"][0].update(type="date"),
    ],
)
def test_load_model_refuses_unknown_feature(edit):
    train_in_python(WEIGHTS, WEIGHTS)
    edit(document := json.loads(Path("m.json").read_bytes()))
    Path("m.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="upgrade fsrepro"):
        load_model("m.json")


def test_format_1_model_keeps_predictions_when_saved_again():
    path = RELEASED / "model_predictions.csv"
    expected = pd.read_csv(path)
    save_model(load_model(RELEASED / "model.json"), "m.json")
    assert json.loads(Path("m.json").read_bytes())["format_version"] == 2
    for model in map(load_model, (RELEASED / "model.json", "m.json")):
        for actual in (model.predictions(expected), predict_file(model, path).predictions):
            np.testing.assert_allclose(actual["probability"], expected["probability"], 0, 1e-12)


WORDS = ["a", "A", "aa", "Aa", "b c", "B  c", " b", "NA", "true", "e", "inf", "-", "", "5 kg", None]


@given(st.lists(st.sampled_from(WORDS) | st.text("aAeE ._-", max_size=3), min_size=1, max_size=4))
def test_infer_frame_types_skips_only_columns_that_it_would_not_change(cells):
    X = pd.DataFrame({"x": pd.Series(cells, dtype="str"), "z": 1.0})
    actual, _ = frames.infer_frame_types(X)
    with mock.patch.object(frames, "_holds_clean_words", return_value=False):
        expected, _ = frames.infer_frame_types(X)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)


@pytest.mark.parametrize(("marker", "is_categorical"), [(None, True), ("?", False)])
def test_fit_keeps_many_integer_strings_as_categories_unless_marker_explains_them(
    marker, is_categorical
):
    codes = np.arange(600) % 100
    X = pd.DataFrame({"x": [marker, *map(str, codes[1:])], "z": 1.0})
    model = SubsetRegressor().fit(X, codes + np.random.default_rng(0).normal(size=600))
    assert (model.model_.column_levels["x"] is not None) == is_categorical
