"""Making pandas data frames. pandas is optional, and is imported only here."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from neurosim.validation import require_optional_library

if TYPE_CHECKING:
    from pandas import DataFrame, Index

type NamedColumn = tuple[str, ArrayLike]


def build_dataframe(columns: list[NamedColumn], index: NamedColumn | None = None) -> DataFrame:
    """Return a frame with a copy of each column. Two columns may have the same name."""
    require_optional_library("pandas", "to_dataframe")
    import pandas as pd

    labels: Index | None = None if index is None else pd.Index(index[1], name=index[0])
    frame = pd.DataFrame(dict(enumerate(_widen_int8(values) for _, values in columns)), labels)
    return frame.set_axis([name for name, _ in columns], axis="columns")


def _widen_int8(values: ArrayLike) -> ArrayLike:
    """Return int64 for int8, on which arithmetic such as `128 * frame["a"]` would overflow."""
    array = np.asarray(values)
    return array.astype(np.int64) if array.dtype == np.int8 else array
