"""Building a model so that one seed decides all of its randomness."""

import inspect
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

import numpy as np

from .case import Case
from .estimators import set_random_states
from .types import Estimator


@contextmanager
def seeded(case: Case, seed: int) -> Iterator[Estimator]:
    """Build the case's model with the global random streams seeded, and restore them afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        libraries = _seed_libraries(seed)
        built = case.model.build(seed)
        if _loaded_libraries() != libraries:  # the factory imported one, too late to be seeded
            _seed_libraries(seed)
            built = case.model.build(seed)
        estimator = cast(Estimator, built)
        if case.stream and not case.model.fitted:
            set_random_states(estimator, lambda state: seed)
        elif case.moves_fixed_seeds and seed and not case.model.fitted:
            set_random_states(estimator, partial(_moved, seed))
        yield estimator
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _moved(seed: int, state: object) -> object:
    """Return another value for a `random_state` that the user has fixed."""
    return (state + 1_000_003 * seed) % 2**31 if isinstance(state, int) and state != seed else state


def _loaded_libraries() -> set[str]:
    return {name for name in ("keras", "torch") if name in sys.modules}


def _seed_libraries(seed: int) -> set[str]:
    """Seed every global stream, and return the names of the frameworks that were loaded."""
    loaded = _loaded_libraries()
    if "keras" in loaded:
        keras = sys.modules["keras"]
        policy = keras.mixed_precision.global_policy()
        clear_session = keras.backend.clear_session
        # Collecting garbage would take longer than a small fit, but old releases cannot skip it.
        if "free_memory" in inspect.signature(clear_session).parameters:
            clear_session = partial(clear_session, free_memory=False)
        clear_session()
        keras.mixed_precision.set_global_policy(policy)
        keras.utils.set_random_seed(seed)
    if "torch" in loaded:
        sys.modules["torch"].manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return loaded
