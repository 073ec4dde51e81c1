import numpy as np

from fsrepro import CHATClassifier

# The mean is (2, 3); class a's mean-centred rows sum to (-3, 2) and class b's to (3, -2).
X, y = [[0, 4], [1, 4], [3, 1], [4, 3]], list("aabb")


def test_chat_memory_and_votes_match_manual_calculation():
    model = CHATClassifier().fit(X, y)
    np.testing.assert_array_equal(model.mean_, [2, 3])
    np.testing.assert_array_equal(model.memory_, [[-3, 2], [3, -2]])
    np.testing.assert_array_equal(model.decision_function([[3, 3], [3, 5]]), [6, -2])
    assert model.predict([[3, 3], [3, 5]]).tolist() == ["b", "a"]


def test_chat_tie_selects_first_class():
    assert CHATClassifier().fit(X, y).predict([[2, 3], [4, 6]]).tolist() == ["a", "a"]


def test_chat_rounding_error_does_not_break_tie():
    values = np.random.default_rng(0).normal(size=(30, 1))
    model = CHATClassifier().fit(values, np.arange(30) % 2)
    adjacent_floats = [np.nextafter(model.mean_, direction) for direction in (-1, 1)]
    assert model.predict(adjacent_floats).tolist() == [0, 0]
