"""Averages over many draws. A limit on one draw's error would fail an equally good algorithm.

The tests' limits on such averages lie within a tenth of what is measured.
"""

import numpy as np


def over_seeds(count, measure, average=np.mean):
    """The average of `measure(rng)`, which is a number or a sequence of them."""
    return average([measure(np.random.default_rng(seed)) for seed in range(count)], axis=0)
