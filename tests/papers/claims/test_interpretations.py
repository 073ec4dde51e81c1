import pandas as pd
import pytest

from fsrepro.papers.claims import evidence, interpretations
from fsrepro.papers.claims.verdicts import judge_claims
from fsrepro.papers.study.experiments import expand_grid

SEEDS = interpretations.Seeds(range(10), range(10), range(10))


class FakeStudy:
    """A `Study` that returns synthetic runs whose accuracy is a function of their settings."""

    def __init__(self, accuracy):
        self.accuracy = accuracy

    def run(self, experiment, datasets, seeds, **settings):
        """Return one synthetic row per run in the requested grid."""
        rows = pd.DataFrame(expand_grid(experiment.build_grid(datasets, seeds, settings)).values())
        if experiment.name == "aco_runs":
            return rows.assign(accuracy=self.accuracy, mean_accuracy=self.accuracy, size=5)
        outputs = {
            "aco_all_features": {"all_accuracy": 0.8},
            "claim_epoch_runs": {"loss": 0.0},
            "claim_class_runs": {"n_classes": 2 + rows.index % 2, "chat": 0.8, "lda": 0.9},
            "ga_runs": {"fitness": 0.8, "optimum": 0.8, "all_features": 0.7, "size": 5}
            | {"features": 13 + rows["dataset"].str.len(), "generated": 500},
        }
        return rows.assign(**outputs[experiment.name])


def judge_gain_claim(dataset, accuracy, names=interpretations.INTERPRETATIONS):
    """Return the combined verdict and note of claim 9 on `dataset`."""
    study = FakeStudy(accuracy)
    primary = judge_claims(
        evidence.collect_network_runs(study, [dataset], range(10)),
        evidence.build_published_tables(),
    )
    judged = interpretations.combine_verdicts(
        primary, interpretations.judge_interpretations(study, names, SEEDS)
    )
    return judged.set_index("number").loc[9, ["verdict", "note"]].tolist()


def test_combined_verdict_names_supporting_interpretation():
    assert judge_gain_claim("dermatology", lambda rows: 0.7 + 0.2 * rows["reset_pheromone"]) == [
        "depends on the reading",
        "ours go the other way; holds with pheromone reset for each size",
    ]


def test_combined_verdict_fails_only_if_all_interpretations_rule_it_out():
    assert judge_gain_claim("dermatology", lambda rows: 0.7)[0] == "fails"
    assert judge_gain_claim("dermatology", lambda rows: 0.7, interpretations.ALLOWED[1:]) == [
        "fails as we read it",
        "ours go the other way; 1 of 6 other readings open",
    ]
    noisy = judge_gain_claim(
        "dermatology", lambda rows: 0.7 + 0.2 * rows["retrain"] * (rows["seed"] % 2)
    )
    assert noisy[0] == "fails as we read it"


def test_disallowed_interpretation_does_not_change_verdict():
    verdict, _ = judge_gain_claim(
        "thyroid_sick", lambda rows: 0.7 + 0.2 * (rows["sampling"] == "all")
    )
    assert verdict == "fails as we read it"


def test_post_hoc_interpretation_is_marked_in_note():
    row = {"number": 11, "text": "", "dataset": "hepatitis", "verdict": "fails", "note": ""}
    other = row | {"reading": "gaps filled once from all rows", "verdict": "holds"}
    judged = interpretations.combine_verdicts(pd.DataFrame([row]), pd.DataFrame([other]))
    assert "after the miss was seen" in judged.loc[0, "note"]


def test_retention_maps_kappa_and_one_comparison_is_inconclusive():
    study = FakeStudy(lambda rows: 0.8 + 0.1 * (rows["kappa"] == 0.1))
    alternatives = interpretations.judge_interpretations(study, [interpretations.RETENTION], SEEDS)
    row = alternatives.query("number == 4").iloc[0]
    assert (row["ours"], row["verdict"]) == (pytest.approx(0.1), "inconclusive")
    assert interpretations.tabulate_sweep_effects(alternatives)["claim 4"].tolist() == [
        "+10.0 (+10.0 to +10.0)"
    ]
    assert "more than 10.0 points" in interpretations.describe_sweep_effects(alternatives)
