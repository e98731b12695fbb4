"""Loading and exporting hierarchies of several sizes: `python -m benchmarks.hierarchies`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import process_time

from benchmarks.harness import format_target
from neurosim.errors import NeurosimError
from neurosim.files import parse_scenario, serialize_to_file_bytes
from neurosim.network import Network

MAX_ADDER_LINES = 79
MAX_TIME_PER_NEURON_RATIO = 1.5  # of the largest hierarchy to the smallest
_RUN_COUNT = 3

_ADDER_COMPONENTS = """\
[components.half]
inputs = ["a", "b"]
outputs = ["sum", "carry"]
neurons.carry = { threshold = 2, from = ["a", "b"] }
neurons.sum = { threshold = 1, from = { a = { delay = 2 }, b = { delay = 2 }, carry = -2 } }

[components.full]
inputs = ["a", "b", "c"]
outputs = ["sum", "carry"]
instances.h1 = { component = "half", from = { a = "a", b = "b" } }
instances.h2 = { component = "half", from = { a = "h1_sum", b = "c" }, names.sum = "sum" }
neurons.carry = { threshold = 1, from = ["h1_carry", "h2_carry"] }
"""


def format_adder_toml(bit_count: int) -> str:
    """Return a ripple-carry adder of full adders, each of which is two half adders."""
    inputs = [f"{operand}{bit}" for operand in "ab" for bit in reversed(range(bit_count))]
    lines = [f"inputs = {inputs}", "", _ADDER_COMPONENTS, "[instances]"]
    carry = "0"
    for bit in range(bit_count):
        sources = f'a = "a{bit}", b = "b{bit}", c = {carry}'
        lines.append(f'bit{bit} = {{ component = "full", from = {{ {sources} }} }}')
        carry = f'"bit{bit}_carry"'
    return "\n".join(lines) + "\n"


def format_adder_check_toml(bit_count: int) -> str:
    """Return the buses of `format_adder_toml`, and the expectation that it adds them."""
    positions = range(bit_count - 1, -1, -1)
    sum_bits = [f"bit{bit_count - 1}_carry", *(f"bit{bit}_sum" for bit in positions)]
    lines = [f"{operand} = {[f'{operand}{bit}' for bit in positions]}" for operand in "ab"]
    return "\n".join(["[buses]", *lines, f"s = {sum_bits}", "[expect.value]", 's = "a + b"', ""])


def format_nested_chain_toml(level_count: int) -> str:
    """Return a chain of 10**level_count full adders, with ten instances in each component."""
    lines = ['inputs = ["a", "b", "c"]', _ADDER_COMPONENTS]
    component = "full"
    for level in range(level_count):
        lines += [f"[components.level{level}]", 'inputs = ["a", "b", "c"]', 'outputs = ["carry"]']
        for index in range(10):
            carry = f"x{index - 1}_carry" if index else "c"
            names = ', names.carry = "carry"' if index == 9 else ""
            sources = f'from = {{ a = "a", b = "b", c = "{carry}" }}'
            lines.append(f'instances.x{index} = {{ component = "{component}", {sources}{names} }}')
        component = f"level{level}"
    lines.append("[instances]")
    for name in "pq":
        sources = 'from = { a = "a", b = "b", c = "c" }'
        lines.append(f'{name} = {{ component = "{component}", {sources} }}')
    return "\n".join(lines)


def load_network_from_toml(text: str) -> Network:
    return parse_scenario(text, "hierarchy.toml").network


def load_oversized_hierarchy() -> None:
    try:
        load_network_from_toml(format_nested_chain_toml(30))
    except NeurosimError:
        return
    raise AssertionError("10**31 neurons were accepted")


def measure_min_cpu_seconds(function: Callable[[], object]) -> float:
    durations = []
    for _ in range(_RUN_COUNT):
        start = process_time()
        function()
        durations.append(process_time() - start)
    return min(durations)


def main() -> None:
    print("| neurons | load, ms | µs a neuron | save as .toml, ms | export as .v, ms |")
    print("|--:|--:|--:|--:|--:|")
    seconds_per_neuron = []
    for level_count in 2, 3, 4:
        text = format_nested_chain_toml(level_count)
        load_seconds = measure_min_cpu_seconds(partial(load_network_from_toml, text))
        network = load_network_from_toml(text)
        seconds_per_neuron.append(load_seconds / len(network.neurons))
        toml_seconds, verilog_seconds = (
            measure_min_cpu_seconds(partial(serialize_to_file_bytes, network, Path(name)))
            for name in ("chain.toml", "chain.v")
        )
        print(
            f"| {len(network.neurons):,} | {load_seconds * 1e3:,.0f} "
            f"| {seconds_per_neuron[-1] * 1e6:.0f} "
            f"| {toml_seconds * 1e3:,.0f} | {verilog_seconds * 1e3:,.0f} |",
            flush=True,
        )
    ratio = seconds_per_neuron[-1] / seconds_per_neuron[0]
    line_count = (format_adder_toml(16) + format_adder_check_toml(16)).count("\n")
    print("\n| measurement | result | target |\n|---|--:|---|")
    target = format_target(MAX_TIME_PER_NEURON_RATIO, ratio > MAX_TIME_PER_NEURON_RATIO)
    print(f"| time for a neuron, largest to smallest | {ratio:.2f} | {target} |")
    target = format_target(MAX_ADDER_LINES, line_count > MAX_ADDER_LINES)
    print(f"| lines of a 16-bit adder from half adders | {line_count} | {target} |")
    refusal_seconds = measure_min_cpu_seconds(load_oversized_hierarchy)
    print(f"| refusing 10^31 neurons, ms | {refusal_seconds * 1e3:.0f} | |")


if __name__ == "__main__":
    main()
