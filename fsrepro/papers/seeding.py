"""The selectors' random stream, so that a tutorial's search can repeat a selector's steps."""

import numpy as np


def create_search_rng(random_state: int) -> np.random.Generator:
    """Return a new copy of the generator that a selector derives from `random_state`."""
    *_, search_seed = np.random.SeedSequence(random_state).generate_state(3).tolist()
    return np.random.default_rng(search_seed)
