"""A reference implementation in exact fractions. It is naive on purpose, and shares no code."""

from dataclasses import dataclass, field
from fractions import Fraction


def to_fraction(number):
    """Return the decimal value that `number` prints as."""
    return Fraction(str(number))


@dataclass
class ReferenceNeuron:
    threshold: float
    sign: bool = False
    strict: bool = False
    window: int = 1
    refractory: int = 0
    initial: int = 0
    holds_on_tie: bool = False

    def compute_output(self, potential, is_suppressed, previous_output):
        z = potential - to_fraction(self.threshold)
        if self.holds_on_tie and z == 0 and not is_suppressed:
            return previous_output
        fires = z > 0 or (z == 0 and not self.strict)
        if fires and not is_suppressed:
            return 1
        return -1 if self.sign else 0


@dataclass
class ReferenceRule:
    """How a synapse learns in time. STDP sums over all pairs of spikes, and keeps no traces."""

    name: str
    learning_rate: float
    decay: float
    min_weight: float
    max_weight: float

    def compute_next_weight(self, weight, pre_values, post_values):
        """`pre_values` and `post_values` are those of every tick from 1 to the current one."""
        pre = pre_values[-1]
        post = post_values[-1]
        if self.name == "hebb":
            product = pre * post
        elif self.name == "oja":
            product = post * (pre - post * weight)
        else:
            ages = range(len(pre_values))
            causal = sum(Fraction(1, 2**age) for age in ages if pre_values[-1 - age] > 0)
            acausal = sum(Fraction(1, 2**age) for age in ages[1:] if post_values[-1 - age] > 0)
            product = (causal if post > 0 else 0) - (acausal if pre > 0 else 0)
        weight += to_fraction(self.learning_rate) * product - to_fraction(self.decay) * weight
        return min(max(weight, self.min_weight), self.max_weight)


@dataclass
class ReferenceSynapse:
    source: str
    target: str
    weight: float = 1
    delay: int = 1
    veto: bool = False
    rule: ReferenceRule | None = None


@dataclass
class ReferenceNetwork:
    inputs: list[str]
    neurons: dict[str, ReferenceNeuron]
    synapses: list[ReferenceSynapse] = field(default_factory=list)

    def simulate(self, stimulus, ticks, updated_names=None):
        """Return each node's outputs at each tick, by name.

        `updated_names[tick]` is the only neuron that is updated at that tick. By default all are.
        """
        return self.simulate_with_weights(stimulus, ticks, updated_names)[0]

    def simulate_with_weights(self, stimulus, ticks, updated_names=None):
        """Return the result of `simulate`, and each synapse's weight after each tick."""
        weights = {
            id(item): [0 if item.veto else to_fraction(item.weight)] for item in self.synapses
        }
        outputs = {
            name: (list(stimulus.get(name, [])) + [0] * ticks)[:ticks] for name in self.inputs
        }
        outputs |= {name: [neuron.initial] for name, neuron in self.neurons.items()}

        def get_arriving_value(synapse, tick):
            return (
                to_fraction(outputs[synapse.source][tick - synapse.delay])
                if tick >= synapse.delay
                else 0
            )

        for tick in range(1, ticks):
            for name, neuron in self.neurons.items():
                previous_output = outputs[name][tick - 1]
                if updated_names and updated_names[tick] != name:
                    outputs[name].append(previous_output)
                    continue
                incoming = [synapse for synapse in self.synapses if synapse.target == name]
                potential = sum(
                    weights[id(synapse)][max(tick - age - synapse.delay, 0)]
                    * get_arriving_value(synapse, tick - age)
                    for synapse in incoming
                    for age in range(neuron.window)
                    if not synapse.veto
                )
                is_vetoed = any(
                    synapse.veto and get_arriving_value(synapse, tick) > 0 for synapse in incoming
                )
                is_refractory = any(
                    value > 0 for value in outputs[name][max(tick - neuron.refractory, 0) :]
                )
                outputs[name].append(
                    neuron.compute_output(potential, is_vetoed or is_refractory, previous_output)
                )
            for synapse in self.synapses:
                weight = weights[id(synapse)][-1]
                if synapse.rule and not synapse.veto:
                    pre_values = [get_arriving_value(synapse, past) for past in range(1, tick + 1)]
                    post_values = outputs[synapse.target][1:]
                    weight = synapse.rule.compute_next_weight(weight, pre_values, post_values)
                weights[id(synapse)][tick:] = [weight]
        return outputs, [weights[id(synapse)] for synapse in self.synapses]

    def evaluate_row(self, row):
        """Return each node's output after holding `row` for longer than any path can take."""
        total_delay = sum(synapse.delay for synapse in self.synapses)
        ticks = 2 + total_delay + sum(neuron.window for neuron in self.neurons.values())
        stimulus = {name: [value] * ticks for name, value in zip(self.inputs, row, strict=True)}
        return {name: values[-1] for name, values in self.simulate(stimulus, ticks).items()}


@dataclass
class ReferenceTraining:
    """The training of one neuron, with the rows in the given order."""

    rows: list[list[float]]
    on: list[bool]
    weights: list[float]
    threshold: float
    rate: float
    margin: float | None = None  # None for Rosenblatt's rule
    sign: bool = False
    strict: bool = False
    learn_threshold: bool = True
    epochs: int = 40

    def train(self):
        """Return the outcome, the updates per epoch, the weights and the threshold."""
        weights = [to_fraction(weight) for weight in self.weights]
        threshold = to_fraction(self.threshold)
        rate = to_fraction(self.rate)
        off = -1 if self.sign else 0
        rows = [[to_fraction(x) for x in row] for row in self.rows]
        seen = {(*weights, threshold)}
        updates = []
        while len(updates) < self.epochs:
            update_count = 0
            are_all_correct = True
            for row, on in zip(rows, self.on, strict=True):
                z = sum(w * x for w, x in zip(weights, row, strict=True)) - threshold
                fires = z > 0 if self.strict else z >= 0
                side = 1 if on else -1
                are_all_correct &= fires == on
                if self.margin is None:
                    error = (1 if on else off) - (1 if fires else off)
                else:
                    error = side if side * z <= to_fraction(self.margin) else 0
                before = weights, threshold
                weights = [w + rate * error * x for w, x in zip(weights, row, strict=True)]
                if self.learn_threshold:
                    threshold -= rate * error
                if (weights, threshold) != before:
                    update_count += 1
            updates.append(update_count)
            if are_all_correct and not update_count:
                return "converged", updates, weights, threshold
            if (*weights, threshold) in seen:
                return "cycling", updates, weights, threshold
            seen.add((*weights, threshold))
        return "out_of_epochs", updates, weights, threshold
