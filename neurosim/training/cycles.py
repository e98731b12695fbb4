"""Detecting that the weights have returned to earlier values.

Floats that should be equal differ by rounding, so each weight's change since the start is
quantized and hashed. A finer fingerprint then confirms a match. Without it, a real change that is
tiny compared with the data (1,700,000,001 against 1,700,000,000) would count as no change.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from neurosim.arrays import Floats, Integers, is_sparse
from neurosim.engines.problem import TrainingProblem
from neurosim.model.snapshot import Snapshot

_QUANTUM = 1e-7  # relative to a weight's largest step
_QUANTUM_OFFSET = 0.4142135  # so that no short decimal lies on the boundary between two quanta
_FINGERPRINT_TOLERANCE = 1e-13  # relative to the size of the weights
_SAMPLE_ROW_COUNT = 1000


class CycleDetector:
    """An index of each output neuron's parameters at the start and after each epoch."""

    def __init__(
        self, snapshot: Snapshot, problem: TrainingProblem, epoch: int, parameters: Floats
    ) -> None:
        synapses = np.arange(len(snapshot.source))
        groups = [
            np.append(synapses[snapshot.get_incoming_slice(node)], len(synapses) + node)
            for node in snapshot.outputs
        ]
        out_degrees = np.bincount(snapshot.source, minlength=len(snapshot.names))
        if out_degrees[snapshot.outputs].any():
            groups = [np.concatenate(groups)]  # one output feeds another, so none cycles alone
        self._indices = np.concatenate(groups)
        self._group_offsets = np.cumsum([0, *map(len, groups[:-1])])
        self._start_parameters = parameters[self._indices]
        self._step_sizes = _estimate_parameter_step_sizes(snapshot, problem)[self._indices]
        self._hash_factors, self._fingerprint_factors = _make_random_hash_factors(
            len(self._indices)
        )
        # For each group: the epoch and fingerprint by hash, and the epoch of its first repetition.
        self._visited: list[dict[int, tuple[int, float]]] = [{} for _ in groups]
        self._repetition_epochs = [math.inf] * len(groups)
        self.add_epochs_and_find_cycle(epoch, parameters[np.newaxis])

    def add_epochs_and_find_cycle(self, first_epoch: int, parameter_sets: Floats) -> float:
        """Add the parameters after `first_epoch` epochs, and after each following epoch.

        Return the epoch count by which every neuron had repeated, or infinity.
        """
        self._delete_epochs_from(first_epoch)
        parameters = parameter_sets[:, self._indices]
        changes = (parameters - self._start_parameters) / self._step_sizes
        with np.errstate(invalid="ignore"):  # a value above 2**63 only makes a poor hash
            quanta = np.floor(changes / _QUANTUM + _QUANTUM_OFFSET).astype(np.int64)
        hashes = self._sum_parameters_by_group(quanta * self._hash_factors)
        fingerprints = self._sum_parameters_by_group(changes * self._fingerprint_factors)
        sizes = self._sum_parameters_by_group(abs(parameters) / self._step_sizes + 1)

        epochs = range(first_epoch, first_epoch + len(parameter_sets))
        for group, visited in enumerate(self._visited):
            entries = zip(epochs, hashes[group], fingerprints[group], sizes[group], strict=True)
            for epoch, key, fingerprint, size in entries:
                if self._repetition_epochs[group] < epoch:
                    break
                earlier_epoch, earlier_fingerprint = visited.setdefault(key, (epoch, fingerprint))
                if (
                    earlier_epoch < epoch
                    and abs(fingerprint - earlier_fingerprint) <= _FINGERPRINT_TOLERANCE * size
                ):
                    self._repetition_epochs[group] = epoch
        return max(self._repetition_epochs)

    def _sum_parameters_by_group(self, values: Floats | Integers) -> list[list[Any]]:
        """Return groups x epochs, from epochs x parameters."""
        return np.add.reduceat(values, self._group_offsets, axis=1).T.tolist()  # type: ignore[no-any-return]

    def _delete_epochs_from(self, first_epoch: int) -> None:
        """Delete the epochs that were undone, so that they do not count as earlier ones."""
        self._repetition_epochs = [
            epoch if epoch < first_epoch else math.inf for epoch in self._repetition_epochs
        ]
        for visited in self._visited:
            while visited and next(reversed(visited.values()))[0] >= first_epoch:
                visited.popitem()


@lru_cache(maxsize=4)
def _make_random_hash_factors(size: int) -> tuple[Integers, Floats]:
    """Return odd integers for the hash, and floats for the fingerprint."""
    generator = np.random.default_rng(0)
    return generator.integers(2**62, size=size) * 2 + 1, generator.uniform(1, 2, size=size)


def _estimate_parameter_step_sizes(snapshot: Snapshot, problem: TrainingProblem) -> Floats:
    """Return, for each parameter, its rate times the largest value that its source emits."""
    # Only the order of magnitude matters, so a sample is enough.
    sample = problem.rows[:: 1 + problem.row_count // _SAMPLE_ROW_COUNT]
    max_inputs = abs(sample.astype(float)).max(axis=0)
    if is_sparse(max_inputs):
        max_inputs = max_inputs.toarray().ravel()
    max_values = np.ones(len(snapshot.names))
    max_values[snapshot.inputs] = max_inputs
    weight_steps = problem.learning_rates[snapshot.target] * max_values[snapshot.source]
    steps = np.concatenate([weight_steps, problem.learning_rates])
    return np.where(steps > 0, steps, steps.min(where=steps > 0, initial=1.0))
