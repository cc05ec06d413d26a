"""The series that stand in for exponentials and logarithms, against SciPy."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from ambiscope.core.log_sums import NOTHING, log_add, log_mean
from tests.model.pools import SEED


@njit
def both(total, logs, weights):
    log_add(total, logs, -1.5)
    return log_mean(logs, weights)


@pytest.mark.parametrize("spread", [0.01, 1, 30, 1e4])
def test_sums_of_logs(spread):
    rng = np.random.default_rng(SEED)
    total, logs = rng.normal(0, spread, (2, 1000)).astype(np.float32)
    total[::10], weights = NOTHING, rng.random(len(logs), np.float32)
    expected = np.logaddexp(total.astype(float), logs - 1.5)
    assert both(total, logs, weights) == pytest.approx(logsumexp(logs, b=weights), rel=1e-6)
    assert_allclose(total, expected, rtol=1e-6, atol=1e-6)
