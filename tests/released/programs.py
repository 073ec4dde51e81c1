"""The programs in release 0.1.0's README and manual, as they were typed there."""

# ruff: noqa: E402, F811, I001, B018
from sklearn.naive_bayes import GaussianNB
from fsrepro import BestSubsetSelector, assess
from fsrepro.datasets import load

data = load("wdbc")
selector = BestSubsetSelector(GaussianNB(), max_features=6).fit(data.X, data.y)
print(selector.get_feature_names_out(), selector.proved_)

result = assess(selector, data.X, data.y)  # repeats the selection inside each outer fold
print(result.score, result.interval)  # the figure to report for new data

from fsrepro.datasets import load

heart = load("heart")
heart.X  # DataFrame, all float64, missing cells as NaN
heart.y  # Series of text labels
heart.costs  # Series of test prices, or None

from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from fsrepro import BestSubsetSelector, TableEncoder
from fsrepro.datasets import load

heart = load("heart")
selector = BestSubsetSelector(
    make_pipeline(TableEncoder(), GaussianNB()),
    scoring="balanced_accuracy",
    keep=["age"],
    feature_groups=[["oldpeak", "slope"]],
    costs=heart.costs,
    max_cost=150,
).fit(heart.X, heart.y)
print(selector.get_feature_names_out(), selector.proved_)

from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fsrepro import BestSubsetSelector, TableEncoder, assess
from fsrepro.datasets import load

heart = load("heart")
model = make_pipeline(TableEncoder(), StandardScaler(), RidgeClassifier(class_weight="balanced"))
selector = BestSubsetSelector(model, scoring="balanced_accuracy", costs=heart.costs, max_cost=250)
result = assess(selector, heart.X, heart.y)  # add groups=patient_ids for repeated visits
print(result)
