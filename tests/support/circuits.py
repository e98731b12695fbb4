"""Arithmetic circuits of any width, as keys of a scenario."""


def list_bit_names(name, width):
    return [f"{name}{position}" for position in reversed(range(width))]


def make_adder_table(width):
    """Return a ripple-carry adder whose carries are c1, c2, ..., and which expects s = a + b."""
    neurons = {}
    for position in range(width):
        sources = [f"a{position}", f"b{position}", *([f"c{position}"] if position else [])]
        carry = f"c{position + 1}"
        neurons[carry] = {"threshold": 2, "from": dict.fromkeys(sources, 1)}
        neurons[f"s{position}"] = {"threshold": 1, "from": dict.fromkeys(sources, 1) | {carry: -2}}
    buses = {name: list_bit_names(name, width) for name in "abs"}
    buses["s"].insert(0, f"c{width}")
    return {
        "inputs": buses["a"] + buses["b"],
        "neurons": neurons,
        "buses": buses,
        "expect": {"value": {"s": "a + b"}},
    }
