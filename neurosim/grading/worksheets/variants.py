"""Random variants of an exercise, of the same kind and similar difficulty."""

import math
from collections.abc import Callable
from itertools import product
from random import Random

from neurosim.errors import InvalidValueError
from neurosim.grading.worksheets.exercises import Definition, is_single_plastic_neuron
from neurosim.model.neuron import Neuron
from neurosim.model.rules import Attempt, DeltaRule
from neurosim.model.synapse import Synapse
from neurosim.scenario.scenario import Scenario, apply_dotted_key_overrides
from neurosim.simulation.simulation import Simulation

# For a rule that converges. The last epoch has no update.
EPOCH_COUNT = 3
UPDATE_COUNT = 4

_INPUT_VALUES = range(-2, 4)
_WEIGHT_VALUES = range(-3, 4)
_MAX_INPUTS = 4
_ROW_COUNT = 4
# Of inputs, so that no stimulus is drawn twice; and of answers, so that guessing is detected.
_MIN_CELLS = 24
_MAX_TRAINING_DRAWS = 20_000
_MAX_STIMULUS_DRAWS = 500


def make_variant_sampler(definition: Definition) -> Callable[[Random], Definition]:
    """Return a function that draws the definition of a variant."""
    sampler = _TrainingSampler if "train" in definition else _StimulusSampler
    return sampler(definition).draw_variant


class _TrainingSampler:
    """Keeps the neuron, the rule and the conventions, and draws rows and initial weights."""

    def __init__(self, definition: Definition) -> None:
        setup = Scenario.from_table(definition).setup
        network = setup.network
        if not is_single_plastic_neuron(network) or len(network.inputs) > _MAX_INPUTS:
            raise InvalidValueError(
                f"variants of a training are for one plain neuron on up to {_MAX_INPUTS} inputs"
            )
        ordered = Scenario.from_table(
            apply_dotted_key_overrides(definition, {"train.order": "given"})
        )
        first_step = ordered.setup.create_training().step()
        assert setup.options and first_step
        (rule,) = first_step.problem.rules
        self._definition = {key: value for key, value in definition.items() if key != "labels"}
        self._network = network
        self._neuron = network[network.neurons[0]]
        self._rule = rule
        self._converges = rule.comes_to_rest and self._neuron.activation.all_or_none
        self._points = list(product(_INPUT_VALUES, repeat=len(network.inputs)))
        self._options = {
            key: value
            for key, value in definition["train"].items()
            if key in ("rule", "margin", "loss", "weight_decay")
        }
        self._options |= {
            # The delta rule would diverge at a rate of 1.
            "learning_rate": setup.options.learning_rate if isinstance(rule, DeltaRule) else 1,
            "epochs": EPOCH_COUNT if self._converges else rule.epochs or 2,
            "stop_early": False,
        }

    def draw_variant(self, random: Random) -> Definition:
        inputs = self._network.inputs
        notation = self._network.snapshot().notation
        balanced_targets = [1, self._neuron.activation.off] * (_ROW_COUNT // 2)
        for _ in range(_MAX_TRAINING_DRAWS):
            targets = random.sample(balanced_targets, _ROW_COUNT)
            points = random.sample(self._points, _ROW_COUNT)
            rows = [[*point, target] for point, target in zip(points, targets, strict=True)]
            *weights, offset = random.choices(_WEIGHT_VALUES, k=len(inputs) + 1)
            if self._converges and not self._has_expected_update_count_and_epochs(
                rows, weights, notation.to_threshold_or_bias(offset)
            ):
                continue
            ((name, neuron),) = self._definition["neurons"].items()
            parameters = {notation.name: offset, "from": dict(zip(inputs, weights, strict=True))}
            return self._definition | {
                "neurons": {name: neuron | parameters},
                "data": {"rows": rows},
                "train": self._options,
            }
        raise InvalidValueError(
            f"no variant was found that is learned with {UPDATE_COUNT} updates; "
            "try a smaller margin"
        )

    def _has_expected_update_count_and_epochs(
        self, rows: list[list[float]], weights: list[int], threshold: float
    ) -> bool:
        """Whether training takes `UPDATE_COUNT` updates, and ends in the last epoch but one.

        `draw_variant` rejects most random samples, so this bypasses the event loop for speed.
        The answer key is computed separately, by `Training`.
        """
        activation = self._neuron.activation
        neuron = Neuron(threshold, activation, learn_threshold=self._neuron.learn_threshold)
        synapses = list(map(Synapse, weights))
        update_epochs = []
        for epoch, (*values, target) in product(range(1, EPOCH_COUNT + 1), rows):
            _, z, band, _, output = neuron.respond(
                map(Synapse.carry, synapses, values, strict=True)
            )
            side = 1.0 if target == 1 else -1.0
            if error := self._rule.error(Attempt(target, side, output, z, band, activation)):
                update_epochs.append(epoch)
                if epoch == EPOCH_COUNT or len(update_epochs) > UPDATE_COUNT:
                    return False
                for synapse, value in zip(synapses, values, strict=True):
                    synapse.adjust(synapse.correction(1, error, value))
                neuron.adjust(neuron.correction(1, error))
        return len(update_epochs) == UPDATE_COUNT and update_epochs[-1] == EPOCH_COUNT - 1


class _StimulusSampler:
    """Keeps the network, and draws a stimulus in which each input is on at half of the ticks."""

    def __init__(self, definition: Definition) -> None:
        network = Scenario.from_table(definition).network
        if not network.inputs:
            raise InvalidValueError("variants differ in their stimulus, and there are no inputs")
        self._definition = definition
        self._network = network
        self._tick_count = max(
            definition.get("ticks", 0),
            math.ceil(_MIN_CELLS / min(len(network.inputs), len(network.neurons))),
            network.snapshot().max_latency + 4,
        )

    def draw_variant(self, random: Random) -> Definition:
        network = self._network
        on_count = self._tick_count // 2
        levels = [1] * on_count + [network.snapshot().off_level] * (self._tick_count - on_count)
        for _ in range(_MAX_STIMULUS_DRAWS):
            stimulus = {name: random.sample(levels, len(levels)) for name in network.inputs}
            trace = Simulation(network, stimulus, "events").run(self._tick_count)
            if all(len(set(trace[name][1:])) > 1 for name in network.outputs):
                return self._definition | {"stimulus": stimulus, "ticks": self._tick_count}
        raise InvalidValueError(
            "no stimulus was found under which every output changes; try fewer outputs"
        )
