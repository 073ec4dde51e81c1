"""Selection among hundreds to tens of thousands of features, scored on a held-out set."""
