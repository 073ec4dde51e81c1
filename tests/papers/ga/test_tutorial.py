import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsrepro.papers.ga import tutorial
from fsrepro.papers.ga.experiments import ga_curves


def test_class_votes_match_manual_calculation():
    # The mean is (4, 45), and the ill patients' memory is (1 + 2 + 3, -15 + 25 + 5).
    votes = tutorial.compute_class_votes(
        *tutorial.make_example_patients(), {"age": 35, "marker": 6}
    )
    assert votes.loc["ill"].tolist() == [6 * 2, 15 * -10, -138]
    assert votes.loc["healthy"].tolist() == [-12, 150, 138]


@given(st.integers(0, 1000))
def test_offspring_example_records_source_of_each_bit(seed):
    chromosomes = tutorial.generate_offspring_example("00000000", "11111111", 0.3, seed)
    bits, sources = (np.array(chromosomes[column].tolist()) for column in ("bits", "sources"))
    assert (bits == sources)[:-1].all()
    assert np.abs(np.diff(sources[2:4])).sum(axis=1).tolist() == [1, 2]
    assert sources[2].sum() == 4
    assert (sources[-1] == 2).sum() == 2
    assert ((bits[-1] != bits[-2]) == (sources[-1] == 2)).all()


def test_ga_trace_matches_ga_curves():
    # The tutorial has Table 1's number of offspring.
    steps = ga_curves("heart", 1, n_offspring=40)["gain_fitness"]
    assert sorted(set(tutorial.ga_trace("heart", 1)["best"])) == steps


def test_tutorial_accepts_wide_multiclass_data_with_missing_values():
    assert sum(tutorial.ga_voices("dermatology", 0)["shares"]) == pytest.approx(1, abs=1e-4)
    trace = tutorial.ga_trace("dermatology", 0, population=10)
    assert np.shape(trace["gene_shares"]) == (51, 34)
    assert "optimum" not in trace
