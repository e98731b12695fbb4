"""Training on z-scores, and ending with a network that takes and gives raw values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from neurosim.arrays import Array, Floats, is_sparse
from neurosim.errors import InvalidValueError, add_error_key
from neurosim.model.activations import Linear
from neurosim.model.labels import Targets
from neurosim.model.snapshot import Snapshot

# The loss is reported in the targets' own unit, so the square of their size must fit in a float.
_MIN_TARGET_SIZE = 1e-100
_MAX_TARGET_SIZE = 1e100


@dataclass(frozen=True, eq=False)
class Scaling:
    """The mean and spread of each feature and of each output's targets."""

    mean: Floats
    spread: Floats
    target_mean: Floats  # 0 for an output whose targets are not scaled
    target_spread: Floats  # 1 for such an output

    @classmethod
    def from_data(
        cls, rows: Array, snapshot: Snapshot, target_values: Floats | None = None
    ) -> Self:
        """Measure `rows`, and the numeric `target_values` of the linear outputs.

        A fixed threshold cannot absorb a mean, so then the values are scaled but not centred.
        """
        if is_sparse(rows):
            with add_error_key("standardize"):
                raise InvalidValueError(
                    "it would make sparse rows dense; scale them beforehand",
                    id="sparse_standardize",
                )
        is_centred = bool(snapshot.learn_threshold[snapshot.outputs].all())
        rows = rows.astype(np.float64, copy=False)
        is_constant = (rows == rows[0]).all(axis=0)  # its computed spread may not be exactly 0
        mean = np.where(is_constant, rows[0], rows.mean(axis=0))
        spread = np.where(is_constant, 1.0, rows.std(axis=0, mean=mean[np.newaxis]))
        if not is_centred:
            mean = np.zeros_like(mean)

        target_mean = np.zeros(len(snapshot.outputs))
        target_spread = np.ones(len(snapshot.outputs))
        for index, node in enumerate(snapshot.outputs):
            # Only a linear neuron's weights can absorb a scaling of its output.
            if target_values is not None and type(snapshot.activation[node]) is Linear:
                column = target_values[:, index]
                _check_target_magnitude(column, snapshot.names[node])
                target_mean[index], target_spread[index] = _compute_target_mean_and_spread(
                    column, is_centred
                )
        return cls(mean, spread, target_mean, target_spread)

    def scale_rows(self, rows: Array) -> Floats:
        scaled = np.asarray(rows - self.mean)
        scaled /= self.spread  # in place, since the rows may be many
        return scaled

    def scale_targets(self, targets: Targets) -> Targets:
        if targets.values is None:
            return targets
        scaled = (targets.values - self.target_mean) / self.target_spread
        return targets._replace(values=scaled, scale=self.target_spread)

    def unscale_network(self, snapshot: Snapshot) -> Snapshot:
        """Return the snapshot for raw values that is equivalent to `snapshot` on z-scores.

        w * (x - mean) / spread is (w / spread) * x minus a constant, which joins the threshold.
        A linear output z stands for z * target_spread + target_mean.
        """
        node_count = len(snapshot.names)
        mean = np.zeros(node_count)
        spread = np.ones(node_count)
        gain = np.ones(node_count)
        mean[snapshot.inputs] = self.mean
        spread[snapshot.inputs] = self.spread
        gain[snapshot.outputs] = self.target_spread
        weight = snapshot.weight / spread[snapshot.source] * gain[snapshot.target]
        shift = np.bincount(snapshot.target, weight * mean[snapshot.source], node_count)
        threshold = snapshot.threshold * gain + shift
        threshold[snapshot.outputs] -= self.target_mean
        return snapshot.with_parameters(np.concatenate([weight, threshold]))


def _check_target_magnitude(column: Floats, output_name: str) -> None:
    size = np.abs(column).max()
    if size and not _MIN_TARGET_SIZE <= size <= _MAX_TARGET_SIZE:
        raise InvalidValueError(
            f"the targets of {output_name!r} have a size of {size:.3g}, and their squared error "
            f"needs a size from {_MIN_TARGET_SIZE:g} to {_MAX_TARGET_SIZE:g}; use another unit",
            id="target_scale",
            name=output_name,
            size=float(size),
        )


def _compute_target_mean_and_spread(column: Floats, is_centred: bool) -> tuple[float, float]:
    """Return the mean to subtract, and the root mean square of the remainder."""
    if (column == column[0]).all():
        return (column[0] if is_centred else 0.0), abs(column[0]) or 1.0
    mean = float(column.mean()) if is_centred else 0.0
    return mean, float(np.sqrt(np.mean((column - mean) ** 2)))
