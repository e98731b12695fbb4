"""Recall in a Hopfield network of 1,000 neurons, from a cue with some values inverted."""

from functools import partial
from time import process_time

import numpy as np

import neurosim as ns
from benchmarks.harness import NEUROSIM, Workload

NEURON_COUNT = 1000


def make_patterns_and_cue(pattern_count, noise, seed):
    rng = np.random.default_rng(seed)
    patterns = rng.choice([-1, 1], (pattern_count, NEURON_COUNT))
    cue = patterns[0] * np.where(rng.random(NEURON_COUNT) < noise, -1, 1)
    return patterns, cue


def prepare_neurosim(patterns, cue):
    network = ns.build_hopfield_network(patterns)
    return lambda: ns.recall_pattern(network, cue).get_state()


def build_weight_matrix(patterns):
    stored = patterns.astype(np.float32)
    weights = stored.T @ stored
    np.fill_diagonal(weights, 0)
    return weights


def prepare_numpy_loop(patterns, cue):
    """Update each neuron in turn from a dot product, until a sweep changes nothing."""
    rows = list(build_weight_matrix(patterns))

    def recall_pattern():
        state = cue.astype(np.float32)
        has_changed = True
        while has_changed:
            has_changed = False
            for index, row in enumerate(rows):
                if row.dot(state) * state[index] < 0:
                    state[index] = -state[index]
                    has_changed = True
        return state

    return recall_pattern


def prepare_numpy_skipping(patterns, cue):
    """Keep the potentials, and skip to the next neuron that changes. No tick is recorded."""
    weights = build_weight_matrix(patterns)

    def recall_pattern():
        state = cue.astype(np.float32)
        potentials = weights @ state
        index = -1
        while len(unstable := np.flatnonzero(potentials * state < 0)):
            index = unstable[unstable.searchsorted(index, "right") % len(unstable)]
            state[index] = -state[index]
            potentials += 2 * state[index] * weights[index]
        return state

    return recall_pattern


def make_workloads(seed):
    return [
        Workload(
            f"recall {NEURON_COUNT:,} neurons, {pattern_count} patterns, {noise:.0%} noise",
            partial(make_patterns_and_cue, pattern_count, noise, seed),
            {
                NEUROSIM: prepare_neurosim,
                "numpy": prepare_numpy_loop,
                "numpy, skipping": prepare_numpy_skipping,
            },
            {"numpy": 3},
            clock=process_time,
        )
        for pattern_count, noise in [(50, 0.1), (100, 0.25)]
    ]
