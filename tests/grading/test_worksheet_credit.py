"""Worksheet credit, as properties over simulated students who share no arithmetic with neurosim."""

import math
from functools import cache
from random import Random
from statistics import mean

import pytest

import neurosim as ns
from neurosim.grading.worksheets.grader import grade_worksheet_rows

SHEET_COUNT = 8
ACTIVATIONS = {
    "step": lambda z: float(z > -1e-9),
    "strict": lambda z: float(z > 1e-9),
    "sign": lambda z: 1.0 if z > -1e-9 else -1.0,
    "linear": lambda z: z,
    "sigmoid": lambda z: 1 / (1 + math.exp(-z)),
    "tanh": math.tanh,
}
# From the output, as textbooks give them.
SLOPES = {"linear": lambda y: 1, "sigmoid": lambda y: y * (1 - y), "tanh": lambda y: 1 - y * y}

# For each kind: the activation, the rule, the rate, other options, and whether to draw variants.
TRAININGS = {
    "perceptron": ("step", "perceptron", 1, {}, True),
    "perceptron-from-zero": ("step", "perceptron", 0.1, {}, False),
    "perceptron-from-random": ("step", "perceptron", 0.1, {"init": {"low": 0.1, "high": 1}}, False),
    "perceptron-strict": ("strict", "perceptron", 1, {}, True),
    "perceptron-bias": ("sign", "perceptron", 1, {"init": {"weights": [1, 0], "bias": 1}}, True),
    "margin": ("step", "margin", 1, {"margin": 0.5}, True),
    "hebb": ("sign", "hebb", 1, {}, True),
    "adaline": ("sign", "delta", 0.07, {"epochs": 2}, True),
    "delta-linear": ("linear", "delta", 0.07, {"epochs": 2}, True),
    "delta-sigmoid": ("sigmoid", "delta", 0.5, {"epochs": 2}, True),
    "delta-tanh": ("tanh", "delta", 0.3, {"epochs": 2}, True),
    "delta-tanh-from-zero": ("tanh", "delta", 0.3, {"epochs": 2}, False),
    "backprop": ("sigmoid", "backprop", 0.5, {"epochs": 2, "hidden": [2]}, False),
}
# For each neuron: its activation, its threshold, and (source, weight, delay) for each synapse.
# A weight of None is a veto. Names that are not neurons are inputs.
NETWORKS = {
    "delay": {"y": ("step", 1, [("a", 1, 2)])},
    "and": {"y": ("step", 2, [("a", 1, 1), ("b", 1, 1)])},
    "or": {"y": ("step", 1, [("a", 1, 1), ("b", 1, 1)])},
    "and-of-three": {"y": ("step", 3, [("a", 1, 1), ("b", 1, 1), ("c", 1, 1)])},
    "memory": {"y": ("step", 1, [("a", 1, 1), ("y", 1, 1), ("b", None, 1)])},
    "bipolar": {"y": ("sign", 1, [("a", 1, 1), ("b", 1, 1)])},
    "xor": {
        "p": ("step", 1, [("a", 1, 1), ("b", 1, 1)]),
        "q": ("step", -1, [("a", -1, 1), ("b", -1, 1)]),
        "y": ("step", 2, [("p", 1, 1), ("q", 1, 1)]),
    },
    "counter": {
        "carry": ("step", 2, [("a", 1, 1), ("ones", 1, 1)]),
        "fourth": ("step", 3, [("a", 1, 1), ("ones", 1, 1), ("y", 1, 1)]),
        "ones": ("step", 1, [("ones", 1, 1), ("a", 1, 2), ("carry", -2, 1)]),
        "y": ("step", 1, [("y", 1, 1), ("carry", 1, 1), ("fourth", -2, 1)]),
    },
    "smooth": {
        "p": ("tanh", 0.3, [("a", 1.7, 1), ("y", -2.5, 1)]),
        "y": ("sigmoid", -0.2, [("p", 3.1, 1), ("y", 1.3, 2)]),
    },
}
KINDS = [*TRAININGS, *NETWORKS]


@cache
def generate_exercises(kind):
    if kind in NETWORKS:
        scenario = build_tick_scenario(NETWORKS[kind])
        has_variants = True
    else:
        activation, rule, rate, options, has_variants = TRAININGS[kind]
        train = {"activation": activation, "rule": rule, "learning_rate": rate} | options
        if activation == "strict":
            train |= {"activation": "step", "strict": True}
        scenario = ns.Scenario(data={"logic": "a and b"}, train=train | {"order": "given"})
    if has_variants:
        homework = ns.worksheets(scenario, variants=SHEET_COUNT, seed=1)
        return [sheet.exercise for sheet in homework.sheets]
    return [ns.worksheets(scenario).sheets[0].exercise] * SHEET_COUNT


def build_tick_scenario(network):
    neurons = {
        name: {
            "activation": activation,
            "threshold": threshold,
            "from": {source: {"weight": w, "delay": d} for source, w, d in synapses if w},
            "veto": [source for source, weight, _ in synapses if weight is None],
        }
        for name, (activation, threshold, synapses) in network.items()
    }
    sources = {synapse[0] for *_, synapses in network.values() for synapse in synapses}
    return ns.Scenario(inputs=sorted(sources - network.keys()), outputs=["y"], neurons=neurons)


class SimulatedStudent:
    """Fills in a blank sheet, and computes on with each number rounded or not.

    `rounding_rate` is the probability of rounding an intermediate result to three places; every
    cell is written rounded. `wrong_cell` is the (line index, heading) of one wrong cell.
    """

    def __init__(self, kind, exercise, random, rounding_rate=0, wrong_cell=None):
        self.kind = kind
        self.random = random
        self.rounding_rate = rounding_rate
        self.wrong_cell = wrong_cell
        self.lines = [
            dict(zip(exercise.headings, line, strict=True))
            for line in exercise.lines_without_answers
        ]

    def fill_sheet(self):
        if self.kind in NETWORKS:
            self.fill_ticks()
        else:
            self.fill_training()
        return [list(line.values()) for line in self.lines]

    def round_value(self, value):
        return round(value, 3) if self.random.random() < self.rounding_rate else value

    def write_cell(self, index, heading, value, activation=None):
        if (index, heading) == self.wrong_cell:
            flipped = {"step": 1 - value, "strict": 1 - value, "sign": -value}
            value = flipped.get(activation, value + self.random.choice([-1, -0.1, 0.1, 1]))
        self.lines[index][heading] = f"{value:.3f}"
        return self.round_value(value)

    def fill_ticks(self):
        history = [
            {name: float(cell) for name, cell in line.items() if cell} for line in self.lines
        ]
        for tick in range(1, len(history)):
            for name, (activation, threshold, synapses) in NETWORKS[self.kind].items():
                signals = [(w, history[tick - d][source]) for source, w, d in synapses if tick >= d]
                total = sum(self.round_value(w * x) for w, x in signals if w)
                is_vetoed = any(x for w, x in signals if w is None)
                output = 0 if is_vetoed else ACTIVATIONS[activation](total - threshold)
                history[tick][name] = self.write_cell(tick, name, output, activation)

    def fill_training(self):
        activation, rule, rate, options, _ = TRAININGS[self.kind]
        start = list(self.lines[0].items())[2:]
        weights = {heading: self.round_value(float(cell)) for heading, cell in start if cell}
        has_bias = any(heading.endswith("bias") for heading in weights)
        sum_name, offset_name, sign = ("net", "bias", 1) if has_bias else ("sum", "threshold", -1)
        prefixes = [h.removesuffix(offset_name) for h in weights if h.endswith(offset_name)]
        last = prefixes[-1]
        for index, line in enumerate(self.lines[1:], start=1):
            signals = {"a": float(line["a"]), "b": float(line["b"])}
            for prefix in prefixes:
                total = sum(
                    self.round_value(weights.get(f"{prefix}w({source})", 0) * signal)
                    for source, signal in signals.items()
                )
                offset = weights[prefix + offset_name]
                if has_bias:
                    z = self.write_cell(index, prefix + sum_name, total + offset)
                else:
                    z = self.write_cell(index, prefix + sum_name, total) - offset
                output = ACTIVATIONS[activation](z)
                output = self.write_cell(index, prefix + "output", output, activation)
                signals[prefix.strip()] = output
            target = float(line[last + "target"])
            side = 1 if target == 1 else -1
            if rule == "perceptron":
                error = self.write_cell(index, "error", target - output)
            elif rule == "margin":
                margin = self.write_cell(index, "margin", side * z)
                error = side if margin <= options["margin"] + 1e-9 else 0
                error = self.write_cell(index, "s if margin ≤ 0.5", error)
            elif rule == "hebb":
                error = self.write_cell(index, "s", side)
            elif activation == "sign":
                error = self.write_cell(index, "linear error", side - z)
            else:
                difference = self.write_cell(index, last + "error", target - output)
                slope = self.round_value(SLOPES[activation](output))
                error = self.write_cell(index, last + "delta", difference * slope)
            errors = {last: error}
            for prefix in prefixes[:-1]:
                slope = self.round_value(SLOPES[activation](signals[prefix.strip()]))
                returned = self.round_value(weights[f"{last}w({prefix.strip()})"] * error)
                errors[prefix] = self.write_cell(index, prefix + "delta", slope * returned)
            for prefix, error in errors.items():
                step = self.round_value(rate * error)
                inputs = {f"{prefix}w({source})": signal for source, signal in signals.items()}
                for heading, signal in (inputs | {prefix + offset_name: sign}).items():
                    if heading in weights:
                        weight = weights[heading] + self.round_value(step * signal)
                        weights[heading] = self.write_cell(index, heading, weight)


def get_target(line):
    """Return the line's target; on a sheet of ticks, which has none, its first input."""
    targets = [cell for heading, cell in line.items() if heading.endswith("target")]
    return targets[0] if targets else list(line.values())[1]


def copy_target(heading, line, weight_cell):
    if "tick" in line or heading.endswith("output"):
        return get_target(line)
    return weight_cell if heading.endswith((")", "threshold", "bias")) else 0


GUESSES = {
    "zeros": lambda heading, line, random: 0,
    "ones": lambda heading, line, random: 1,
    "minus ones": lambda heading, line, random: -1,
    "halves": lambda heading, line, random: 0.5,
    "target everywhere": lambda heading, line, random: get_target(line),
    "target and zeros": lambda heading, line, random: copy_target(heading, line, 0),
    "target and unchanged weights": lambda heading, line, random: copy_target(heading, line, ""),
    "random bits": lambda heading, line, random: random.choice([0, 1]),
    "random signs": lambda heading, line, random: random.choice([-1, 1]),
    "mostly zeros": lambda heading, line, random: int(random.random() < 0.2),
    "mostly ones": lambda heading, line, random: int(random.random() < 0.8),
    "small integers": lambda heading, line, random: random.randint(-2, 2),
}


def make_guessed_rows(exercise, guess, random):
    start, *lines = exercise.lines_without_answers
    rows = [start]
    for cells in lines:
        line = dict(zip(exercise.headings, cells, strict=True))
        rows.append([cell or str(guess(heading, line, random)) for heading, cell in line.items()])
    return rows


def count_lost_points(exercise, rows):
    return len(exercise.lines) - 1 - grade_worksheet_rows(exercise, rows).points


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_credit_guessed_sheet_averages_at_most_a_fifth(kind):
    random = Random(kind)
    averages = {
        name: mean(
            grade_worksheet_rows(exercise, make_guessed_rows(exercise, guess, random)).points
            / (len(exercise.lines) - 1)
            for exercise in generate_exercises(kind)
        )
        for name, guess in GUESSES.items()
    }
    assert max(averages.values()) <= 0.2, averages


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_credit_rounding_costs_nothing(kind):
    random = Random(kind)
    for exercise in generate_exercises(kind):
        for rounding_rate in 0, 0.5, 1:
            rows = SimulatedStudent(kind, exercise, random, rounding_rate).fill_sheet()
            assert count_lost_points(exercise, rows) == 0, rows


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_credit_one_error_carried_on_costs_one_line(kind):
    random = Random(kind)
    for exercise in generate_exercises(kind):
        headings = list(exercise.select_answer_cells(exercise.lines[1]))
        for rounding_rate in 0, 0.5, 1:
            wrong_cell = random.randrange(1, len(exercise.lines)), random.choice(headings)
            rows = SimulatedStudent(kind, exercise, random, rounding_rate, wrong_cell).fill_sheet()
            assert count_lost_points(exercise, rows) == 1, (wrong_cell, rows)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_credit_unfinished_sheet_keeps_its_lines(kind):
    exercise = generate_exercises(kind)[0]
    rows = SimulatedStudent(kind, exercise, Random(0)).fill_sheet()
    assert grade_worksheet_rows(exercise, rows[:4] + exercise.lines_without_answers[4:]).points == 3


def test_credit_zero_weights_after_inexact_weights_tie_exactly():
    exercise = generate_exercises("perceptron-from-random")[0]
    grade = grade_worksheet_rows(
        exercise, make_guessed_rows(exercise, GUESSES["target and zeros"], None)
    )
    # With a sum and a threshold of 0 the output is 1, so only a target of 1 is a right output.
    targets = [line[exercise.headings.index("target")] for line in exercise.lines[2:]]
    assert [check.passed for check in grade.checks[1:]] == [target == "1" for target in targets]


def test_credit_guessing_after_computed_lines_keeps_those_lines():
    exercise = generate_exercises("delta-tanh")[0]
    computed = SimulatedStudent("delta-tanh", exercise, Random(0)).fill_sheet()
    guessed = make_guessed_rows(exercise, GUESSES["small integers"], Random(0))
    assert grade_worksheet_rows(exercise, computed[:3] + guessed[3:]).points == 2


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["perceptron", "counter", "xor"])
def test_credit_three_errors_cost_three_lines(kind):
    class CarelessStudent(SimulatedStudent):
        def write_cell(self, index, heading, value, activation=None):
            self.wrong_cell = (index, heading) if (index, heading) in wrong_cells else None
            return super().write_cell(index, heading, value, activation)

    random = Random(kind)
    for exercise in generate_exercises(kind):
        heading = exercise.headings[-1]
        wrong_cells = [
            (index, heading) for index in random.sample(range(1, len(exercise.lines)), 3)
        ]
        grade = grade_worksheet_rows(exercise, CarelessStudent(kind, exercise, random).fill_sheet())
        # A later wrong_cell can cancel an earlier one, and then its line matches the key.
        assert grade.points == sum(check.passed for check in grade.checks) >= len(grade.checks) - 3
