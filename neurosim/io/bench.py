"""Reading ISCAS .bench netlists, including ABC's lookup tables, as threshold gates."""

import re
from collections import Counter, deque
from typing import NamedTuple

from neurosim.engines.budget import check_node_and_synapse_limits
from neurosim.errors import InvalidValueError, format_name_suggestion
from neurosim.io.drawing_labels import Edge
from neurosim.io.file_reading import decode_text
from neurosim.io.graph_export import Attributes
from neurosim.io.graph_import import populate_network_from_graph
from neurosim.logic.boolean_function import BooleanFunction, Cube, find_sum_of_products
from neurosim.network import Network
from neurosim.reporting.formatting import format_count

_NAME_PATTERN = r"[^\s(),=]+"
_PORT_STATEMENT = re.compile(
    rf"(?i)(?P<direction>input|output)\s*\(\s*(?P<name>{_NAME_PATTERN})\s*\)"
)
_GATE_STATEMENT = re.compile(
    rf"(?P<name>{_NAME_PATTERN})\s*=\s*(?P<kind>\w+)(?: 0[xX](?P<table>[\da-fA-F]+))?"
    r"\s*(?:\((?P<sources>[^()=]*)\))?"
)
_KIND_ALIASES = {"BUF": "BUFF", "INV": "NOT"}
_FLIP_FLOP_KIND = re.compile(r"\w*(FF|LATCH)(?<!BUFF)\w*")

# For a gate with n inputs: (weight, a, b), where the threshold is a + b * n.
_THRESHOLD_GATES = {
    "AND": (1, 0, 1),
    "OR": (1, 1, 0),
    "NAND": (-1, 1, -1),
    "NOR": (-1, 0, 0),
    "BUFF": (1, 1, 0),
    "NOT": (-1, 0, 0),
    "VDD": (0, 0, 0),
    "GND": (0, 1, 0),
}
_PARITY_GATES = {"XOR": "AND", "XNOR": "NAND"}  # to the gate that combines an OR and a NAND
_FIXED_INPUT_COUNTS = {"BUFF": 1, "NOT": 1, "VDD": 0, "GND": 0}
_MAX_LUT_INPUTS = 15  # as in ABC


class _Gate(NamedTuple):
    kind: str  # "INPUT" for an input
    sources: list[str]
    line_number: int
    lookup_table: int = 0  # bit r is the output in row r, where the first source is bit 0 of r


def import_bench_netlist(data: bytes, network: Network) -> Attributes:
    """Populate an empty `network`, and return the graph's attributes, of which there are none."""
    gates, outputs = _parse_netlist(decode_text(data, network.notes))
    if not outputs:
        raise InvalidValueError("it has no OUTPUT(name) line", id="invalid_netlist")
    names_by_folded_name: dict[str, list[str]] = {}
    for name in gates:
        names_by_folded_name.setdefault(name.casefold(), []).append(name)

    def resolve_signal_name(name: str, line_number: int) -> str:
        matches = [name] if name in gates else names_by_folded_name.get(name.casefold(), [])
        if len(matches) != 1:
            problem = f"no input or gate is called {name!r}; {format_name_suggestion(name, gates)}"
            raise _make_netlist_line_error(line_number, problem)
        return matches[0]

    for gate in gates.values():
        gate.sources[:] = [resolve_signal_name(source, gate.line_number) for source in gate.sources]
    builder = _GateGraphBuilder(gates)
    output_names = dict.fromkeys(
        resolve_signal_name(name, line_number) for name, line_number in outputs
    )
    for position, name in enumerate(output_names, start=1):
        builder.nodes[name]["output"] = position
    network.notes.append("gave every gate a delay of 1 tick")
    network.notes += [
        f"built {format_count(count, kind)} from several neurons each"
        for kind, count in builder.expanded_gate_counts.items()
    ]
    populate_network_from_graph(network, list(builder.nodes.items()), builder.edges, {})
    if reason := network.snapshot().unsteady_output_reason:
        raise InvalidValueError(
            f"only combinational circuits can be imported, but {reason}", id="invalid_netlist"
        )
    return {}


def _make_netlist_line_error(line_number: int, problem: str) -> InvalidValueError:
    return InvalidValueError(problem, id="invalid_netlist", line=line_number)


def _parse_netlist(text: str) -> tuple[dict[str, _Gate], list[tuple[str, int]]]:
    """Return the inputs and gates by name, and each output's name and line number."""
    gates: dict[str, _Gate] = {}
    outputs = []
    for line_number, line in enumerate(text.split("\n"), start=1):
        statement = " ".join(line.partition("#")[0].split()).rstrip("; \x1a")
        if not statement:
            continue
        port = _PORT_STATEMENT.fullmatch(statement)
        if port and port["direction"].lower() == "output":
            outputs.append((port["name"], line_number))
            continue
        if port:
            name = port["name"]
            gate = _Gate("INPUT", [], line_number)
        else:
            name, gate = _parse_netlist_gate(statement, line_number)
        if name in gates:
            problem = f"{name!r} is already defined, on line {gates[name].line_number}"
            raise _make_netlist_line_error(line_number, problem)
        gates[name] = gate
    return gates, outputs


def _parse_netlist_gate(statement: str, line_number: int) -> tuple[str, _Gate]:
    match = _GATE_STATEMENT.fullmatch(statement)
    if match is None:
        problem = f"expected INPUT(a), OUTPUT(y) or y = AND(a, b), got {statement[:60]!r}"
        raise _make_netlist_line_error(line_number, problem)
    name = match["name"]
    kind = _KIND_ALIASES.get(match["kind"].upper(), match["kind"].upper())
    source_list = (match["sources"] or "").strip()
    sources = [source.strip() for source in source_list.split(",")] if source_list else []
    if _FLIP_FLOP_KIND.fullmatch(kind[:20]):
        raise _make_netlist_line_error(
            line_number,
            f"{name!r} is a flip-flop ({kind}), and only combinational circuits can be imported; "
            "to remove it, make its output an INPUT and its input an OUTPUT",
        )
    if (kind == "LUT") != bool(match["table"]):
        problem = "a LUT has a table, and no other gate does, as in y = LUT 0x6 (a, b)"
        raise _make_netlist_line_error(line_number, problem)
    if kind == "LUT":
        if len(sources) > _MAX_LUT_INPUTS:
            problem = f"a LUT may have {_MAX_LUT_INPUTS} inputs, got {len(sources)}"
            raise _make_netlist_line_error(line_number, problem)
        lookup_table = int(match["table"], 16)
        if lookup_table.bit_length() > 2 ** len(sources):
            problem = f"the table is too long for {format_count(len(sources), 'input')}"
            raise _make_netlist_line_error(line_number, problem)
        return name, _Gate(kind, sources, line_number, lookup_table)
    if kind not in _THRESHOLD_GATES and kind not in _PARITY_GATES:
        suggestion = format_name_suggestion(kind, [*_THRESHOLD_GATES, *_PARITY_GATES])
        raise _make_netlist_line_error(line_number, f"there is no gate {kind!r}; {suggestion}")
    expected_count = _FIXED_INPUT_COUNTS.get(kind, len(sources) or 2)
    if len(sources) != expected_count:
        problem = f"{kind} takes {format_count(expected_count, 'input')}, got {len(sources)}"
        raise _make_netlist_line_error(line_number, problem)
    return name, _Gate(kind, sources, line_number)


class _GateGraphBuilder:
    """Converts gates to the nodes and edges of a threshold network."""

    def __init__(self, gates: dict[str, _Gate]) -> None:
        self.nodes: dict[str, Attributes] = {}
        self.edges: list[Edge] = []
        self.expanded_gate_counts = Counter[str]()  # the gates that need several neurons, by kind
        self._used_names = set(gates)
        for name, (kind, sources, _, lookup_table) in gates.items():
            previous_node_count = len(self.nodes)
            if kind == "INPUT":
                self.nodes[name] = {"kind": "input"}
            elif kind == "LUT":
                function = BooleanFunction(lookup_table, len(sources))
                self._add_lookup_table_gate(name, sources[::-1], function)
            elif kind in _PARITY_GATES:
                self._add_parity_gate(name, kind, sources)
            else:
                self._add_threshold_gate(name, kind, sources)
            if len(self.nodes) > previous_node_count + 1:
                self.expanded_gate_counts["LUT" if kind == "LUT" else "XOR or XNOR gate"] += 1

    def _make_unique_name(self, name: str) -> str:
        while name in self._used_names:
            name += "_"
        self._used_names.add(name)
        return name

    def _add_neuron(self, name: str, threshold: int, weights: list[tuple[str, int]]) -> None:
        self.nodes[name] = {"kind": "neuron", "threshold": threshold}
        self.edges += [(source, name, {"weight": weight, "delay": 1}) for source, weight in weights]
        check_node_and_synapse_limits(
            len(self.nodes), len(self.edges)
        )  # one gate can expand to thousands

    def _add_threshold_gate(self, name: str, kind: str, sources: list[str]) -> None:
        weight, base_threshold, threshold_per_input = _THRESHOLD_GATES[kind]
        threshold = base_threshold + threshold_per_input * len(sources)
        self._add_neuron(name, threshold, [(source, weight) for source in sources])

    def _add_parity_gate(self, name: str, kind: str, sources: list[str]) -> None:
        """Add a tree of two-input XORs, each of three neurons: (a or b) and (a nand b)."""
        if len(sources) == 1:
            self._add_threshold_gate(name, "BUFF" if kind == "XOR" else "NOT", sources)
        operands = deque(sources)
        while len(operands) > 1:
            pair = [operands.popleft(), operands.popleft()]
            suffix = len(operands) or ""
            or_name = self._make_unique_name(f"{name}_or{suffix}")
            nand_name = self._make_unique_name(f"{name}_nand{suffix}")
            self._add_threshold_gate(or_name, "OR", pair)
            self._add_threshold_gate(nand_name, "NAND", pair)
            if operands:
                xor_name = self._make_unique_name(f"{name}_xor{suffix}")
                self._add_threshold_gate(xor_name, "AND", [or_name, nand_name])
                operands.append(xor_name)
            else:
                self._add_threshold_gate(name, _PARITY_GATES[kind], [or_name, nand_name])

    def _add_lookup_table_gate(
        self, name: str, sources: list[str], function: BooleanFunction
    ) -> None:
        """Add a sum of products; or one neuron, if `function` or its complement is one product."""

        def add_product_term(name: str, cube: Cube, sign: int = 1) -> None:
            weights = [
                (sources[index], sign if is_positive else -sign)
                for index, is_positive in reversed(cube.items())
            ]
            positive_count = sum(cube.values())
            self._add_neuron(name, positive_count if sign > 0 else 1 - positive_count, weights)

        cubes = find_sum_of_products(function) or []
        if len(cubes) == 1:
            add_product_term(name, cubes[0])
        elif complement_cubes := find_sum_of_products(~function, max_cubes=1):
            add_product_term(name, complement_cubes[0], sign=-1)
        else:
            term_names = []
            for number, cube in enumerate(cubes, start=1):
                term_names.append(self._make_unique_name(f"{name}_and{number}"))
                add_product_term(term_names[-1], cube)
            self._add_threshold_gate(name, "OR", term_names)
