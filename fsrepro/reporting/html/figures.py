"""The figures of an HTML report, each with a caption that explains how to read it."""

import base64
import io
import warnings
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fsrepro.assessment.intervals import Estimate
from fsrepro.assessment.performance import compute_net_benefit
from fsrepro.reporting import plots

NARROW_WIDTH = 4.2  # inches, at which the labels remain legible on a phone
# The grid of risk thresholds of the decision curve. A display convention.
N_THRESHOLDS, MAX_THRESHOLD = 100, 0.95


class CaptionedFigure(NamedTuple):
    """A title, an image as a data URI, and a caption."""

    title: str
    image: str
    caption: str


def encode_figure(figure: Figure, narrow: bool = False) -> str:
    """Encode `figure` as an SVG data URI, resized to NARROW_WIDTH if `narrow` is true."""
    if narrow:
        figure.set_figwidth(NARROW_WIDTH)
    image = io.BytesIO()
    # Text is not converted to paths, so the browser's fonts render scripts that matplotlib's lack.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "fsrepro"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"


def build_performance_figures(
    predictions: pd.DataFrame, positive: Any, measures: dict[str, Estimate]
) -> list[CaptionedFigure]:
    """Build the figures that the target type and the columns of `predictions` allow."""
    observed = predictions["observed"].to_numpy()
    if positive is not None:
        return _build_binary_figures(observed == positive, predictions, measures)
    if "rmse" in measures:
        return _build_regression_figures(observed, predictions["prediction"].to_numpy(), measures)
    risks = {}
    for name, probabilities in predictions.filter(regex="^probability_").items():
        label = name.removeprefix("probability_")
        if (is_member := observed.astype(str) == label).any():
            risks[label] = is_member, probabilities.to_numpy()
    if not risks:
        return []
    roc = "Each class against all the others. A curve nearer the top left is better."
    calibration = "Rows are binned by their probability of each class. The diagonal is ideal."
    return [
        _add_caption("ROC curve", plots.plot_roc(risks), roc),
        _add_caption("Calibration", plots.plot_calibration(risks), calibration),
    ]


def _add_caption(title: str, figure: Figure, caption: str) -> CaptionedFigure:
    return CaptionedFigure(title, encode_figure(figure), caption)


def _build_binary_figures(
    is_positive: np.ndarray, predictions: pd.DataFrame, measures: dict[str, Estimate]
) -> list[CaptionedFigure]:
    if (column := predictions.get("probability", predictions.get("decision"))) is None:
        return []
    risk = column.to_numpy()
    risks = {"": (is_positive, risk)}
    operating_point = measures["specificity"].value, measures["sensitivity"].value
    roc = (
        "The cases found, against the false alarms raised, at every possible cut-off. A curve "
        "nearer the top left is better, and the diagonal is guessing."
    )
    roc_figure = _add_caption("ROC curve", plots.plot_roc(risks, operating_point), roc)
    if "probability" not in predictions:
        return [roc_figure]
    calibration = (
        "Rows are binned by predicted risk. On the diagonal, a risk of 20% comes true for one in "
        f"five. Grey bars show where the risks lie. Slope {measures['calibration_slope']}; "
        f"intercept {measures['calibration_intercept']}."
    )
    decision = (
        "Choose the risk at which you would treat or test. The highest line there did best on "
        "these rows; the lines have no confidence intervals. Net benefit is the cases found, less "
        "the false alarms weighted by the odds of that risk."
    )
    max_threshold = min(MAX_THRESHOLD, max(np.quantile(risk, 0.99), 2 * is_positive.mean()))
    benefit = compute_net_benefit(is_positive, risk, np.linspace(0, max_threshold, N_THRESHOLDS))
    return [
        roc_figure,
        _add_caption("Calibration", plots.plot_calibration(risks), calibration),
        _add_caption("Decision curve", plots.plot_decision_curve(benefit), decision),
    ]


def _build_regression_figures(
    observed: np.ndarray, predicted: np.ndarray, measures: dict[str, Estimate]
) -> list[CaptionedFigure]:
    sample = "Each dot is a row"
    if len(observed) > plots.MAX_POINTS:
        sample = f"The dots are a random {plots.MAX_POINTS:,} rows"
    calibration = (
        f"{sample}. On the dashed line, the prediction is right. Slope "
        f"{measures['calibration_slope']}; mean error {measures['mean_error']}."
    )
    residuals = (
        "The errors should scatter evenly about 0. A bend suggests a missed effect, and a funnel "
        "that the variance of the errors is not constant."
    )
    return [
        _add_caption("Calibration", plots.plot_agreement(observed, predicted, False), calibration),
        _add_caption("Residuals", plots.plot_agreement(observed, predicted, True), residuals),
    ]
