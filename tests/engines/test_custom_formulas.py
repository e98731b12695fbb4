"""A user's activation or rule gives one value, or one error, on both engines."""

import importlib.util
import math
import random
import sys

import numpy as np
import pytest

import neurosim as ns

pytestmark = pytest.mark.usefixtures("registries")

ROWS = [[0, 0], [0, 1], [1, 0], [1, 1]]
AND = [0, 0, 0, 1]
LARGE_ROW_COUNT = 300_000  # enough for `auto` to choose the compiled engine
leak = 0.1


class UnitSlope(ns.Activation):
    def derivative(self, z):
        return 1.0


class Logistic(ns.Activation):
    def value(self, z):
        return 1 / (1 + math.exp(-z))

    def derivative(self, z):
        return self.value(z) * (1 - self.value(z))


def scale_negative(z, factor):
    return z if z > 0 else factor * z


class Leaky(UnitSlope):
    gain = 1.0

    def value(self, z):
        return self.gain * scale_negative(z, leak)


class Piecewise(UnitSlope):
    """Each range of z fails in another way, and compiled code would hide each failure."""

    def value(self, z):
        if z == 1:
            result = max(0, math.sqrt(-z))
        elif z == 2:
            result = min(5, 1 / (z - 2))
        elif z == 3:
            result = 1 / (1 + 10.0 ** (200 * z))
        elif z == 4:
            result = 1e308 * z
        elif z == 5:
            raise KeyError("five")
        elif z == 6:
            result = 1 / (1e308 * z)  # Python continues with infinity here
        elif z == 7:
            result = round(1e30 * z) % 2 + math.floor(-z / 2) + (0 < z < 9)
        return result


def build_network(activation):
    network = ns.Network()
    network.add_input("a")
    network.add_neuron("y", threshold=0, activation=activation)
    network.connect("a", "y")
    return network


def capture_outcome(function, *arguments):
    try:
        return np.asarray(function(*arguments)).tolist()
    except Exception as error:
        return type(error), str(error)


@pytest.mark.slow
def test_logistic_without_declared_midpoint_classifies_like_sigmoid():
    options = {"order": "given", "learning_rate": 2, "epochs": 500}
    network = ns.train(ROWS, AND, activation=Logistic(), **options).network
    assert network.predict(ROWS).tolist() == AND


def test_method_that_calls_another_trains_like_sigmoid(engine):
    ns.register(Logistic)
    options = {"order": "given", "epochs": 20, "stop_early": False}
    result = ns.train(ROWS, AND, activation="logistic", engine=engine, **options)
    expected = ns.train(ROWS, AND, activation="sigmoid", engine="events", **options)
    assert result.engine == engine
    assert result.network.evaluate(ROWS, "events") == pytest.approx(
        expected.network.evaluate(ROWS, "events")
    )


@pytest.mark.slow
def test_changed_global_or_attribute_is_used_at_every_size(monkeypatch):
    ns.register(Leaky)
    network = build_network("leaky")
    for new_leak, gain, expected in (0.1, 1, -0.1), (0.5, 1, -0.5), (0.5, 4, -2):
        monkeypatch.setattr(sys.modules[__name__], "leak", new_leak)
        monkeypatch.setattr(Leaky, "gain", gain)
        for row_count in 1, LARGE_ROW_COUNT:
            assert network.evaluate(np.full((row_count, 1), -1))[-1, 0] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("z", "expected"),
    [
        (1, ValueError),
        (2, ZeroDivisionError),
        (3, OverflowError),
        (4, ns.NeurosimError),
        (5, KeyError),
        (6, 0),
        (7, -3),
        (8, UnboundLocalError),
    ],
)
def test_failing_formula_gives_python_outcome_on_both_engines(z, expected):
    ns.register(Piecewise)
    network = build_network("piecewise")

    def evaluate_rows(engine):
        return network.evaluate([[7], [z]], engine)[-1, 0]

    def simulate_ticks(engine):
        return ns.Simulation(network, {"a": [7, z]}, engine).run(3)["y"][-1]

    for run in evaluate_rows, simulate_ticks:
        outcome = capture_outcome(run, "compiled")
        assert outcome == capture_outcome(run, "events")
        assert outcome == expected or issubclass(outcome[0], expected)


def test_rule_that_fails_in_third_epoch_leaves_same_error_and_weights(engine):
    @ns.register
    class RootRule(ns.PerceptronRule):
        comes_to_rest = False

        def error(self, attempt):
            return 0 * super().error(attempt) + min(1, math.sqrt(2.5 - attempt.z))

    network = build_network("step")
    network.synapse("a", "y").weight = 0
    options = {"learning_rate": 1, "epochs": 9, "stop_early": False, "engine": engine}
    with pytest.raises(ValueError, match="nonnegative"):
        ns.Training(network, [[1]], [1], rule="root", **options).run()
    assert network.synapse("a", "y").weight == pytest.approx(1 + math.sqrt(0.5))


@pytest.mark.slow
def test_formula_with_state_or_randomness_runs_on_events():
    @ns.register
    class Noisy(UnitSlope):
        def value(self, z):
            return z + generator.random()

    generator = random.Random(1)
    simulation = ns.Simulation(build_network("noisy"), {"a": 0})
    assert simulation.run(50_000)["y"][1] == random.Random(1).random()
    assert simulation.engine == "events"
    with pytest.raises(ns.NeurosimError, match=r"in Noisy, value uses `generator.random`"):
        build_network("noisy").evaluate([[1]], "compiled")


def test_file_edited_after_import_does_not_change_formula(tmp_path, engine):
    source = (
        "import neurosim as ns\n"
        "@ns.register\n"
        "class Shift(ns.Activation):\n"
        "    def value(self, z): return z + 1\n"
        "    def derivative(self, z): return 1\n"
    )
    path = tmp_path / "shift.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location("shift", path)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))
    path.write_text(source.replace("z + 1", "z - 100"))
    assert build_network("shift").evaluate([[1]], engine).tolist() == [[2]]


def test_delay_too_long_for_compiled_ring_buffer_runs_on_events(engine):
    network = build_network("step")
    for index in range(400):
        network.add_neuron(f"n{index}", threshold=1)
    network.connect("a", "n0", delay=100_000)
    trace = ns.Simulation(network, {"a": [-1, 1]}, engine).run(3)
    assert trace["y"].tolist() == [0, 0, 1]


class LargeProduct(UnitSlope):
    multiplier = 3**20

    def value(self, z):
        product = int(z) * self.multiplier
        return (product * self.multiplier + 1) % 3


class RoundedSign(UnitSlope):
    _kind = 2  # must not collide with a field of the kernel's record
    unused = 10**400

    @property
    def gain(self):
        return self._kind + 1

    @property
    def undefined(self):
        raise KeyError("undefined")

    def value(self, z):
        return math.copysign(self.gain, round(z / 10))


@pytest.mark.slow
@pytest.mark.parametrize(("activation", "expected"), [(LargeProduct, 1), (RoundedSign, 3)])
def test_integer_arithmetic_gives_python_value_on_both_engines(activation, expected, engine):
    ns.register(activation)
    assert build_network(activation()).evaluate([[-1]], engine)[0, 0] == expected


def test_property_with_side_effect_is_not_compiled():
    @ns.register
    class Counting(UnitSlope):
        call_count = 0

        @property
        def offset(self):
            self.call_count += 1
            return self.call_count

        def value(self, z):
            return z + self.offset

    with pytest.raises(ns.NeurosimError, match=r"offset uses `self.call_count`"):
        build_network(Counting()).evaluate([[1]], "compiled")


def test_float32_attribute_is_not_compiled():
    @ns.register
    class SinglePrecision(UnitSlope):
        gain = np.float32(0.1)

        def value(self, z):
            return z * self.gain

    with pytest.raises(ns.NeurosimError, match=r"value uses `self.gain`"):
        build_network(SinglePrecision()).evaluate([[1]], "compiled")
