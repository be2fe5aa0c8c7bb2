"""Standard errors from leave-one-out replicates."""

from typing import Any

import numpy as np


def compute_jackknife_error(replicates: np.ndarray) -> Any:
    """Return the standard error of `replicates[0]`, the estimate from all the data.

    Row r + 1 of `replicates` is the estimate without the r-th independent part of the data.
    """
    return np.sqrt(len(replicates) - 2) * replicates[1:].std(axis=0)
