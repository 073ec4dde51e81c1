import pytest

from fsrepro._utils.positive_class import resolve_positive_class


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        *[(0, 1), (1, 2), ("1", "2"), (2, 4), (-1, 1), ("9", "10"), (False, True), (1.0, 2.0)],
        *[("no", "yes"), ("N", "Y"), ("F", "T"), ("alive", "dead"), ("1 = alive", "2 = dead")],
        *[("notckd", "ckd"), ("Non-smoker", "Smoker"), ("NoStroke", "Stroke"), ("ER-", "ER+")],
        *[("no-recurrence-events", "recurrence-events"), ("tested_negative", "tested_positive")],
        *[("healthy", "unhealthy"), ("Survived", "Did not survive"), ("unaffected", "affected")],
        *[("disease-free", "relapsed"), ("Nondemented", "Demented"), ("<=50K", ">50K")],
        *[("censored", "transplant"), ("control", "AD"), ("without pain", "with pain")],
    ],
)
def test_positive_class_follows_label_convention_regardless_of_frequency(negative, positive):
    assert resolve_positive_class([negative, negative, positive]) == positive
    assert resolve_positive_class([negative, positive, positive]) == positive


@pytest.mark.parametrize("names", [("cat", "dog"), ("type 1", "type 2"), ("F", "M")])
def test_positive_class_defaults_to_minority_class(names):
    for common, rare in (names, names[::-1]):
        assert resolve_positive_class([common, common, rare]) == rare
