import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fsrepro._utils.plot_style import BLUE, create_subplots, estimate_group_means, plot_mean

ROWS = pd.DataFrame({"ants": [5, 5, 5, 3], "score": [1.0, 2.0, 6.0, 4.0]})


@pytest.mark.filterwarnings("error")
def test_group_means_use_t_interval_and_nan_for_single_run():
    several, single = estimate_group_means(ROWS, "ants", "score").to_dict("records")
    low, high = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert several == pytest.approx({"ants": 5, "mean": 3, "low": low, "high": high, "runs": 3})
    assert single["mean"] == 4
    assert np.isnan(single["low"])


def test_plot_mean_sorts_by_x_and_uses_shared_palette():
    _, axes = create_subplots()
    plot_mean(axes, ROWS, "ants", "score")
    (line,) = axes.lines
    assert line.get_xydata().tolist() == [[3, 4], [5, 3]]
    assert line.get_color() == BLUE
