"""Writing a loop-free network as an ONNX model that computes what `Network.evaluate` does.

The model is in float64, and repeats the tie rule of `model.arithmetic` in ONNX's operators.
"""

import json
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from neurosim.arrays import Integers
from neurosim.errors import InvalidValueError
from neurosim.io.graph_export import check_built_in_activations, serialize_class_labels
from neurosim.model.activations import Activation, AllOrNone
from neurosim.model.arithmetic import MAX_EXACT_INTEGER, TOLERANCE, compute_tie_band
from neurosim.model.labels import is_regression
from neurosim.model.snapshot import Snapshot
from neurosim.network import Network

type Tensor = str  # the name of a value in the ONNX graph
type Operand = Tensor | ArrayLike

_OPSET = helper.make_opsetid("", 18)  # old enough for every runtime in use
_SMOOTH_OPERATORS = {"linear": "Identity", "sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}
_CLIPPED_ACTIVATIONS = ("satlin", "satlins")


def serialize_onnx_model(network: Network, title: str = "") -> bytes:
    """Return the content of an `.onnx` file."""
    snapshot = network.snapshot()
    snapshot.require_no_loops_or_refractory("export to ONNX")
    snapshot.require_standard_behavior("export to ONNX")
    check_built_in_activations(network)
    if not len(snapshot.inputs) or not len(snapshot.outputs):
        raise InvalidValueError(
            "an ONNX model needs at least one input and one output", id="not_serializable"
        )
    labels = serialize_class_labels(network)
    builder = _ModelBuilder(snapshot)
    builder.add_neurons()
    builder.add_outputs()
    if len(labels) == 1 and not is_regression(network.labels):
        builder.add_predicted_class(*labels.values())
    model = builder.graph.build_model(title or "network")
    names = {"inputs": network.inputs, "outputs": network.outputs, "labels": labels}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    content: bytes = model.SerializeToString()
    return content


class _OnnxGraph:
    """The operators and constants of a graph whose one input is `inputs`."""

    def __init__(self, input_count: int) -> None:
        shape: list[str | int] = ["rows", input_count]
        self._input = helper.make_tensor_value_info("inputs", onnx.TensorProto.DOUBLE, shape)
        self._outputs: list[onnx.ValueInfoProto] = []
        self._operators: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._numbers = count(1)

    def apply(self, operator: str, *operands: Operand, **attributes: object) -> Tensor:
        """Add an operator, and return its result. An operand that is not a name is a constant."""
        names = [item if isinstance(item, str) else self.add_constant(item) for item in operands]
        result = f"{operator.lower()}_{next(self._numbers)}"
        self._operators.append(helper.make_node(operator, names, [result], **attributes))  # type: ignore[arg-type]
        return result

    def add_constant(self, value: ArrayLike) -> Tensor:
        name = f"constant_{next(self._numbers)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def declare_output(self, name: str, tensor: Tensor, dtype: np.dtype, *shape: int) -> None:
        """Make `tensor`, which is rows x `shape`, an output of the model."""
        self._operators.append(helper.make_node("Identity", [tensor], [name]))
        element_type = helper.np_dtype_to_tensor_dtype(dtype)
        self._outputs.append(helper.make_tensor_value_info(name, element_type, ["rows", *shape]))

    def build_model(self, name: str) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._operators, name, [self._input], self._outputs, self._constants
        )
        return helper.make_model_gen_version(
            graph, opset_imports=[_OPSET], producer_name="neurosim"
        )


class _NodeColumns:
    """One quantity of the nodes, which is spread over the columns of several tensors."""

    def __init__(self, graph: _OnnxGraph, node_count: int) -> None:
        self._graph = graph
        self._tensors: list[tuple[Tensor, Integers]] = []
        self._tensor_indices = np.zeros(node_count, dtype=np.int64)

    def add_tensor(self, tensor: Tensor, nodes: Integers) -> None:
        """Record that `tensor` is rows x `nodes`."""
        self._tensor_indices[nodes] = len(self._tensors)
        self._tensors.append((tensor, nodes))

    def gather_nodes(self, nodes: Integers) -> Tensor:
        """Return a tensor of rows x the shape of `nodes`."""
        indices = np.unique(self._tensor_indices[nodes]) if nodes.size else [0]
        tensors, node_groups = zip(*(self._tensors[index] for index in indices), strict=True)
        joined = tensors[0] if len(tensors) == 1 else self._graph.apply("Concat", *tensors, axis=1)
        joined_nodes = np.concatenate(node_groups)
        if np.array_equal(joined_nodes, nodes):
            return joined
        order = joined_nodes.argsort()
        columns = order[np.searchsorted(joined_nodes, nodes, sorter=order)]
        return self._graph.apply("Gather", joined, columns, axis=1)


class _NeuronGroup(NamedTuple):
    """Neurons of one layer that have the same activation, and as many weights and vetoes."""

    nodes: Integers
    activation: Activation
    synapses: Integers  # neurons x weights
    vetoes: Integers  # neurons x vetoes


def _group_similar_neurons(snapshot: Snapshot, layer: list[int]) -> list[_NeuronGroup]:
    groups = defaultdict(list)
    for node in layer:
        incoming = np.arange(snapshot.indptr[node], snapshot.indptr[node + 1])
        synapses = incoming[~snapshot.veto[incoming]]
        vetoes = incoming[snapshot.veto[incoming]]
        key = snapshot.activation[node], len(synapses), len(vetoes)
        groups[key].append((node, synapses, vetoes))
    result = []
    for (activation, _, _), members in groups.items():
        nodes, synapses, vetoes = map(np.array, zip(*members, strict=True))
        result.append(_NeuronGroup(nodes, activation, synapses, vetoes))
    return result


class _ModelBuilder:
    """Adds the neurons to a graph, layer by layer, and then the model's outputs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.graph = _OnnxGraph(len(snapshot.inputs))
        self._apply = self.graph.apply
        self._snapshot = snapshot
        self._values = _NodeColumns(self.graph, len(snapshot.names))
        self._values.add_tensor("inputs", snapshot.inputs)
        self._net_inputs = _NodeColumns(self.graph, len(snapshot.names))
        self._tie_bands = _NodeColumns(self.graph, len(snapshot.names))

    def add_neurons(self) -> None:
        for layer in self._snapshot.layers:
            for group in _group_similar_neurons(self._snapshot, layer):
                self._add_neuron_group(group)

    def _add_neuron_group(self, group: _NeuronGroup) -> None:
        apply = self._apply
        snapshot = self._snapshot
        source_count = len(np.unique(snapshot.source[group.synapses]))
        is_dense = 0 < source_count <= group.synapses.shape[1]
        # A matrix product needs far less memory, but cannot tell whether each term is an integer.
        if is_dense and not group.activation.all_or_none:
            potential, band = self._sum_by_matrix_product(group)
        else:
            potential, band = self._sum_term_by_term(group)
        z = apply("Sub", potential, snapshot.threshold[group.nodes])
        z = apply("Where", apply("LessOrEqual", apply("Abs", z), band), 0.0, z)
        outputs = self._apply_activation(group.activation, z)
        if group.vetoes.size:
            is_vetoed = self._detect_active_vetoes(group)
            outputs = apply("Where", is_vetoed, group.activation.lowest, outputs)
            z = apply("Where", is_vetoed, -np.inf, z)
        self._values.add_tensor(outputs, group.nodes)
        self._net_inputs.add_tensor(z, group.nodes)
        self._tie_bands.add_tensor(band, group.nodes)

    def _sum_by_matrix_product(self, group: _NeuronGroup) -> tuple[Tensor, Tensor]:
        """Return the potentials and their tie bands."""
        apply = self._apply
        snapshot = self._snapshot
        sources, rows = np.unique(snapshot.source[group.synapses], return_inverse=True)
        columns = np.arange(len(group.nodes))[:, None]
        matrix = np.zeros((len(sources), len(group.nodes)))
        np.add.at(matrix, (rows, columns), snapshot.weight[group.synapses])
        weights = self.graph.add_constant(matrix * snapshot.window[group.nodes])
        signals = self._values.gather_nodes(sources)
        magnitude = apply("MatMul", apply("Abs", signals), apply("Abs", weights))
        return apply("MatMul", signals, weights), self._compute_max_tie_band(group, magnitude)

    def _sum_term_by_term(self, group: _NeuronGroup) -> tuple[Tensor, Tensor]:
        """Return the potentials and their tie bands, as `Neuron.respond` computes them."""
        apply = self._apply
        snapshot = self._snapshot
        windows = snapshot.window[group.nodes].astype(float)
        signals = self._values.gather_nodes(snapshot.source[group.synapses])
        terms = apply("Mul", signals, snapshot.weight[group.synapses])
        potential = apply("Mul", self._sum_by_neuron(terms), windows)
        magnitude = apply("Mul", self._sum_by_neuron(apply("Abs", terms)), windows)
        fractions = self._sum_by_neuron(apply("Abs", apply("Sub", terms, apply("Round", terms))))
        are_integers = apply("Equal", fractions, 0.0)
        is_exact = apply("And", are_integers, apply("Less", magnitude, float(MAX_EXACT_INTEGER)))
        exact_bands = [
            compute_tie_band(0, True, threshold) for threshold in snapshot.threshold[group.nodes]
        ]
        max_band = self._compute_max_tie_band(group, magnitude)
        return potential, apply("Where", is_exact, exact_bands, max_band)

    def _compute_max_tie_band(self, group: _NeuronGroup, magnitude: Tensor) -> Tensor:
        thresholds = self._snapshot.threshold[group.nodes]
        return self._apply("Mul", self._apply("Add", magnitude, abs(thresholds)), TOLERANCE)

    def _sum_by_neuron(self, tensor: Tensor) -> Tensor:
        """Reduce rows x neurons x synapses to rows x neurons."""
        return self._apply("ReduceSum", tensor, [2], keepdims=0)

    def _detect_active_vetoes(self, group: _NeuronGroup) -> Tensor:
        sources = self._snapshot.source[group.vetoes]
        signals = self._values.gather_nodes(sources)
        is_on = self._apply("Greater", signals, self._snapshot.node_midpoints[sources])
        active_count = self._sum_by_neuron(self._apply("Where", is_on, 1.0, 0.0))
        return self._apply("Greater", active_count, 0.0)

    def _apply_activation(self, activation: Activation, z: Tensor) -> Tensor:
        if isinstance(activation, AllOrNone):
            fires = self._apply("Greater" if activation.strict else "GreaterOrEqual", z, 0.0)
            return self._apply("Where", fires, 1.0, activation.off)
        if activation.name in _CLIPPED_ACTIVATIONS:
            return self._apply("Clip", z, *activation.bounds)
        return self._apply(_SMOOTH_OPERATORS[activation.name], z)

    def add_outputs(self) -> None:
        outputs = self._snapshot.outputs
        values = self._values.gather_nodes(outputs)
        self.graph.declare_output("outputs", values, np.dtype(float), len(outputs))

    def add_predicted_class(self, labels: list[object]) -> None:
        """Add the output `label`, which is what `Network.predict` returns."""
        outputs = self._snapshot.outputs
        if not self._snapshot.is_neuron[outputs].all():  # an input has no z to compare
            return
        if len(outputs) == 1:
            value = self._values.gather_nodes(np.asarray(outputs[0]))
            is_on = self._apply("Greater", value, self._snapshot.node_midpoints[outputs[0]])
            class_index = self._apply("Cast", is_on, to=onnx.TensorProto.INT64)
        else:
            class_index = self._find_argmax_with_tolerance(outputs)
        classes = np.array(labels)
        if classes.dtype.kind == "U":
            classes = classes.astype(object)
        self.graph.declare_output(
            "label", self._apply("Gather", classes, class_index), classes.dtype
        )

    def _find_argmax_with_tolerance(self, outputs: Integers) -> Tensor:
        """Return the index of the largest z; on a tie within the bands, the first."""
        apply = self._apply
        best_index: Operand = 0
        best_z = self._net_inputs.gather_nodes(np.asarray(outputs[0]))
        best_band = self._tie_bands.gather_nodes(np.asarray(outputs[0]))
        for index, node in enumerate(outputs[1:], start=1):
            z = self._net_inputs.gather_nodes(np.asarray(node))
            band = self._tie_bands.gather_nodes(np.asarray(node))
            is_larger = apply("Greater", z, apply("Add", apply("Add", best_z, best_band), band))
            best_index = apply("Where", is_larger, index, best_index)
            best_z = apply("Where", is_larger, z, best_z)
            best_band = apply("Where", is_larger, band, best_band)
        return str(best_index)
