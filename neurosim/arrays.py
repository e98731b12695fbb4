"""Type aliases for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Matrix = Any  # rows x columns: an Array, or a scipy matrix in CSR form
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]


def is_sparse(rows: object) -> bool:
    """Return whether `rows` is a scipy sparse matrix, without importing scipy."""
    return hasattr(rows, "tocsr")


def is_ternary(values: Array) -> bool:
    """Return whether every value is -1, 0 or 1."""
    return bool((np.sign(values) == values).all())
