"""A layer with a million synapses that learn in time, simulated for 1,000 ticks."""

from functools import partial
from time import process_time

import numpy as np

import neurosim as ns
from benchmarks.harness import NEUROSIM, SelfTimedResult, Workload

TICK_COUNT = 1000
INPUT_COUNT = 1000
OJA_RATE = 1e-4
STDP_OPTIONS = {"learning_rate": 1e-4, "depression": 1.2, "trace_decay": 1 - np.exp(-1 / 20)}


def make_sources(random, fan_in):
    """Return neurons x fan-in input indices, for a million synapses."""
    all_inputs = np.tile(np.arange(INPUT_COUNT), (1_000_000 // fan_in, 1))
    return np.sort(random.permuted(all_inputs, axis=1)[:, :fan_in], axis=1)


def make_oja_data(fan_in, seed):
    random = np.random.default_rng(seed)
    sources = make_sources(random, fan_in)
    weights = random.normal(size=sources.shape) / np.sqrt(fan_in)
    return sources, weights, random.normal(size=(TICK_COUNT, INPUT_COUNT))


def make_stdp_data(fan_in, activity, seed):
    """Return the layer, its input spikes, and a threshold at which it is as active as they are."""
    random = np.random.default_rng(seed)
    sources = make_sources(random, fan_in)
    weights = random.random(sources.shape)
    spikes = (random.random((TICK_COUNT, INPUT_COUNT)) < activity).astype(float)
    potentials = (spikes[:100, sources[:500]] * weights[:500]).sum(axis=2)
    return sources, weights, spikes, float(np.quantile(potentials, 1 - activity))


def prepare_neurosim(sources, weights, stimulus, threshold=0, *, activation, **synapse_options):
    """The time includes writing the learned weights to the million objects."""
    network = ns.Network()
    inputs = np.array([network.add_input(f"x{i}").name for i in range(INPUT_COUNT)], dtype=object)
    neurons = [network.add_neuron(f"y{i}", threshold, activation).name for i in range(len(sources))]
    targets = np.repeat(np.array(neurons, dtype=object), sources.shape[1])
    network.connect_many(inputs[sources.ravel()], targets, weights.ravel(), **synapse_options)
    patterns = dict(zip(inputs, stimulus.T, strict=True))

    def run_simulation():
        simulation = ns.Simulation(network, patterns)
        start = process_time()
        simulation.run(TICK_COUNT)
        seconds = process_time() - start
        learned_weights = network.snapshot().stored_weight.reshape(weights.shape)
        simulation.goto(-1)
        return SelfTimedResult(seconds, learned_weights)

    return run_simulation


def prepare_numpy_oja(sources, initial_weights, stimulus):
    """Work in place, on blocks of rows that fit in the cache. A dense layer needs no gather."""
    neuron_count, fan_in = sources.shape
    block_size = 32_000 // fan_in
    buffer = np.empty((block_size, fan_in))

    def run_simulation():
        weights = initial_weights.copy()
        for inputs in stimulus[:-1]:
            for start in range(0, neuron_count, block_size):
                block = weights[start : start + block_size]
                scratch = buffer[: len(block)]
                if fan_in == INPUT_COUNT:
                    pre = inputs
                    post = block @ inputs
                else:
                    pre = inputs.take(sources[start : start + block_size], out=scratch, mode="clip")
                    post = np.vecdot(block, pre)
                block *= (1 - OJA_RATE * post**2)[:, np.newaxis]
                block += np.multiply(pre, OJA_RATE * post[:, np.newaxis], out=scratch)
        return weights

    return run_simulation


def prepare_brian2_stdp(source_indices, weights, spikes, threshold):
    """Brian2's usual event-driven traces, which cost nothing between spikes."""
    import brian2 as b2

    b2.prefs.codegen.target = "cython"
    b2.defaultclock.dt = b2.ms
    ticks, indices = spikes.nonzero()
    inputs = b2.SpikeGeneratorGroup(INPUT_COUNT, indices, ticks * b2.ms)
    neurons = b2.NeuronGroup(len(source_indices), "v : 1", threshold=f"v >= {threshold}", reset="")
    neurons.run_regularly("v = 0", when="after_thresholds")
    synapses = b2.Synapses(
        inputs,
        neurons,
        """w : 1
        dpretrace/dt = -pretrace / (20 * ms) : 1 (event-driven)
        dposttrace/dt = -posttrace / (20 * ms) : 1 (event-driven)""",
        on_pre="v_post += w; pretrace += 1; w -= learning_rate * depression * posttrace",
        on_post="posttrace += 1; w += learning_rate * pretrace",
        namespace=STDP_OPTIONS,
    )
    synapses.connect(
        i=source_indices.ravel(), j=np.arange(len(source_indices)).repeat(source_indices.shape[1])
    )
    synapses.w = weights.ravel()
    synapses.pre.when = "before_thresholds"  # so a spike arrives at the next tick
    brian_network = b2.Network(inputs, neurons, synapses)
    brian_network.store()

    def run_simulation():
        brian_network.restore()
        brian_network.run(TICK_COUNT * b2.ms, namespace={})
        # Brian2's own timer excludes the code generation that it repeats for every run.
        seconds = b2.get_device()._last_run_time
        return SelfTimedResult(seconds, np.array(synapses.w[:]).reshape(weights.shape))

    return run_simulation


def make_workloads(seed):
    oja = partial(prepare_neurosim, activation="linear", type="oja", learning_rate=OJA_RATE)
    stdp = partial(prepare_neurosim, activation="step", type="stdp", **STDP_OPTIONS)
    options = {"summaries_match": partial(np.allclose, rtol=0, atol=1e-9), "clock": process_time}
    oja_workloads = [
        Workload(
            f"plasticity Oja, {1_000_000 // fan_in:,} x {fan_in:,} synapses",
            partial(make_oja_data, fan_in, seed),
            {NEUROSIM: oja, "numpy": prepare_numpy_oja},
            {"numpy": 3},
            **options,
        )
        for fan_in in (100, INPUT_COUNT)
    ]
    stdp_workloads = [
        Workload(
            f"plasticity STDP, {1_000_000 // fan_in:,} x {fan_in:,} synapses, {activity:.0%} fire",
            partial(make_stdp_data, fan_in, activity, seed),
            {NEUROSIM: stdp, "Brian2": prepare_brian2_stdp},
            {"Brian2": 2},
            **options,
        )
        for fan_in, activity in [(100, 0.02), (INPUT_COUNT, 0.1)]
    ]
    return oja_workloads + stdp_workloads
