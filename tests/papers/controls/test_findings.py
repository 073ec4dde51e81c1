import numpy as np
import pandas as pd

from fsrepro.papers.controls import figures, findings


def make_runs(seeds=12, **columns):
    noise = np.resize([-0.01, 0.01], seeds)
    scores = {"untouched": 0.8 + noise, "all_features": 0.7, "untouched_balanced": 0.5 + noise}
    defaults = {"dataset": "toy", "seed": range(seeds), "all_features_balanced": 0.5}
    return pd.DataFrame(defaults | scores | columns)


def test_describe_gain_ignores_shift_towards_majority_class():
    assert "`toy` (by 10.0 points)" in findings.describe_permuted_gain(make_runs())
    assert "cannot be told" in findings.describe_gain(make_runs())
    assert "subset clearly beats" in findings.describe_gain(make_runs(all_features_balanced=0.4))
    assert "too few" in findings.describe_gain(make_runs(4, all_features_balanced=0.4))


def test_plot_baseline_differences_keeps_each_baseline_colour():
    def get_colours(*searches):
        rows = pd.concat(
            make_runs(search=name, search_score=0.9) for name in ("reference", *searches)
        )
        lines = figures.plot_baseline_differences(rows, "reference", "the reference").axes[0].lines
        return {line.get_label(): line.get_color() for line in lines if line.get_label()[0] != "_"}

    two_baselines, three_baselines = (
        get_colours("random", "forward"),
        get_colours("no crossover", "random", "forward"),
    )
    assert len(two_baselines) == 2
    assert two_baselines.items() < three_baselines.items()
