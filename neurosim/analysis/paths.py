"""The graph structure of a network: its layers, its loops, and the latencies of its paths."""

from collections.abc import Iterable
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import networkx as nx
import numpy as np

from neurosim.arrays import Booleans, Floats, Integers
from neurosim.model.graph import pause_garbage_collection
from neurosim.model.snapshot import Snapshot
from neurosim.reporting.formatting import format_count

# Limits for the latency of each input-output pair.
_MAX_LATENCY_WORK = 20_000_000  # inputs x nodes
_MAX_LATENCY_PAIRS = 100_000


class Latency(NamedTuple):
    """How many ticks a signal takes on the shortest path, and on the longest."""

    shortest: int
    longest: int | None  # None if a path passes through a loop

    @classmethod
    def from_path_lengths(cls, shortest: float, longest: float) -> Latency | None:
        """Return None if `shortest` is infinite, which means that there is no path."""
        if shortest == np.inf:
            return None
        return cls(int(shortest), None if longest == np.inf else int(longest))

    def __str__(self) -> str:
        if self.longest is None:
            return f"{format_count(self.shortest, 'tick')} or more"
        if self.shortest < self.longest:
            return f"{self.shortest:,} to {format_count(self.longest, 'tick')}"
        return format_count(self.longest, "tick")


class Loop(NamedTuple):
    """A strongly connected component: neurons that all reach one another."""

    neurons: list[str]
    cycle: list[str]  # the shortest cycle through the first neuron, which is at both of its ends
    ticks: int


class _ShortestPathTree(NamedTuple):
    """The shortest paths within a loop, from its first neuron."""

    predecessors: dict[int, list[int]]
    distances: dict[int, int]


class PathAnalysis:
    """The paths through a snapshot. Its arrays are indexed by node."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._graph = _build_cycle_candidate_graph(snapshot)
        # Each node's strongly connected component, identified by its lowest node.
        self._component = np.arange(len(snapshot.names))
        for members in nx.strongly_connected_components(self._graph):
            self._component[list(members)] = min(members)
        target_components = self._component[snapshot.target]
        is_internal = self._component[snapshot.source] == target_components
        self.in_loop: Booleans = np.isin(self._component, target_components[is_internal])

    @cached_property
    def layer_index_by_node(self) -> Integers:
        """For each node: 0 for an input, else one more than its sources. A loop shares a layer."""
        snapshot = self.snapshot
        neuron_components = self._component[snapshot.neurons].tolist()
        predecessors = {component: set[int]() for component in neuron_components}
        sources = self._component[snapshot.source].tolist()
        targets = self._component[snapshot.target].tolist()
        for source, target in zip(sources, targets, strict=True):
            if source != target and source in predecessors:
                predecessors[target].add(source)
        layers = [0] * len(snapshot.names)
        for component in TopologicalSorter(predecessors).static_order():
            source_layers = (layers[source] for source in predecessors[component])
            layers[component] = 1 + max(source_layers, default=0)
        return np.asarray(np.array(layers, dtype=np.int64)[self._component])

    @cached_property
    def loops(self) -> list[Loop]:
        """Each loop, with one cycle through it."""
        get_names = self.snapshot.get_node_names
        loops = []
        for first, (predecessors, distances) in self._shortest_path_trees_by_loop.items():
            ticks, last = min(
                (distances[node] + edge["delay"], node)
                for node, edge in self._graph.pred[first].items()
                if node in distances
            )
            cycle = [first, last]
            while cycle[-1] != first:
                cycle.append(predecessors[cycle[-1]][0])
            loops.append(Loop(get_names(sorted(distances)), get_names(cycle[::-1]), ticks))
        return loops

    @cached_property
    def min_and_max_ticks_from_inputs(self) -> tuple[Floats, Floats]:
        """For each node, the ticks of the shortest and of the longest path from any input."""
        shortest, longest = self._compute_path_lengths(~self.snapshot.is_neuron[:, np.newaxis])
        return shortest[:, 0], longest[:, 0]

    def compute_input_output_latencies(self) -> dict[str, dict[str, Latency]] | None:
        """Return the latencies by input and then by output, or None if there are too many."""
        snapshot = self.snapshot
        inputs = snapshot.inputs
        outputs = snapshot.outputs
        work = len(inputs) * (len(snapshot.names) + len(snapshot.source) // 10)
        if work > _MAX_LATENCY_WORK or len(inputs) * len(outputs) > _MAX_LATENCY_PAIRS:
            return None
        if len(inputs) == 1:
            shortest, longest = (
                lengths[:, np.newaxis] for lengths in self.min_and_max_ticks_from_inputs
            )
        else:
            nodes = np.arange(len(snapshot.names))
            shortest, longest = self._compute_path_lengths(nodes[:, np.newaxis] == inputs)
        output_names = snapshot.output_names
        latencies = {}
        for column, input_name in enumerate(snapshot.input_names):
            lengths = shortest[outputs, column].tolist(), longest[outputs, column].tolist()
            row = zip(
                output_names, map(Latency.from_path_lengths, *lengths, strict=True), strict=True
            )
            latencies[input_name] = {name: latency for name, latency in row if latency}
        return latencies

    def find_unequal_delay_neurons(self) -> list[str]:
        """Return the neurons at which paths of unequal delay meet, without their descendants."""
        snapshot = self.snapshot
        shortest, longest = self.min_and_max_ticks_from_inputs
        included = np.isfinite(longest[snapshot.source]) & self.effective_synapse_mask
        sources = snapshot.source[included]
        targets = snapshot.target[included]
        earliest = shortest[sources] + snapshot.delay[included]
        latest = longest[sources] + snapshot.delay[included]
        differs = (np.diff(targets) == 0) & ((np.diff(earliest) != 0) | (np.diff(latest) != 0))
        return snapshot.get_node_names(np.unique(targets[1:][differs]))

    def find_output_ancestors(self) -> Booleans:
        """Return a mask of the outputs, and of the nodes with an effective path to one."""
        snapshot = self.snapshot
        # An ineffective synapse is replaced by a self-loop on its target.
        sources = np.where(self.effective_synapse_mask, snapshot.source, snapshot.target).tolist()
        stack = snapshot.outputs.tolist()
        visited = set(stack)
        while stack:
            new_nodes = set(sources[snapshot.get_incoming_slice(stack.pop())]) - visited
            visited |= new_nodes
            stack += new_nodes
        return np.isin(np.arange(len(snapshot.names)), list(visited))

    @property
    def effective_synapse_mask(self) -> Booleans:
        """For each synapse, whether it is a veto or has a weight other than 0."""
        if self.snapshot.custom_behavior_reason:  # a weight of 0 may grow, or be ignored
            return np.ones(len(self.snapshot.source), dtype=bool)
        return np.asarray(self.snapshot.veto | (self.snapshot.weight != 0))

    @cached_property
    def _shortest_path_trees_by_loop(self) -> dict[int, _ShortestPathTree]:
        """The tree of each loop, by its first neuron."""
        component = self._component.tolist()

        def get_delay_within_loop(source: int, target: int, edge: dict[str, int]) -> int | None:
            """networkx ignores an edge whose weight is None."""
            return edge["delay"] if component[source] == component[target] else None

        return {
            first: _ShortestPathTree(
                *nx.dijkstra_predecessor_and_distance(
                    self._graph, first, weight=get_delay_within_loop
                )
            )
            for first in np.unique(self._component[self.in_loop]).tolist()
        }

    def _compute_path_lengths(self, is_start: Booleans) -> tuple[Floats, Floats]:
        """Return the shortest and longest paths from each column's starts, as nodes x columns.

        With no path they are inf and -inf. The longest is inf if it passes through a loop.
        """
        snapshot = self.snapshot
        shortest = np.where(is_start, 0, np.inf)
        longest = np.where(is_start, 0, -np.inf)

        def add_incoming_delays(lengths: Floats, node: int) -> Floats:
            incoming = snapshot.get_incoming_slice(node)
            delays = snapshot.delay[incoming, np.newaxis]
            return np.asarray(lengths[snapshot.source[incoming]] + delays)

        components = np.unique(self._component)
        for first in components[np.argsort(self.layer_index_by_node[components])].tolist():
            if first in self._shortest_path_trees_by_loop:
                # Bellman-Ford, with passes in alternating directions.
                members = list(self._shortest_path_trees_by_loop[first].distances)
                while True:
                    previous = shortest[members]
                    for node in members:
                        shortest[node] = add_incoming_delays(shortest, node).min(axis=0)
                    if not (shortest[members] < previous).any():
                        break
                    members.reverse()
                longest[members] = np.where(previous < np.inf, np.inf, -np.inf)
            elif snapshot.get_incoming_indices(first):
                shortest[first] = add_incoming_delays(shortest, first).min(axis=0)
                longest[first] = add_incoming_delays(longest, first).max(axis=0)
        return shortest, longest


def compute_min_latencies(snapshot: Snapshot, names: Iterable[str]) -> dict[str, int | None]:
    """Return the ticks of the shortest path from an input to each node, or None without a path."""
    shortest, _ = PathAnalysis(snapshot).min_and_max_ticks_from_inputs
    latencies = {name: shortest[snapshot.get_node_index(name)] for name in names}
    return {name: None if ticks == np.inf else int(ticks) for name, ticks in latencies.items()}


def _build_cycle_candidate_graph(snapshot: Snapshot) -> nx.DiGraph:
    """Return the synapses that could be in a loop, with the minimum delay for each pair of nodes.

    Every loop has a back edge, whose target index is at most its source index. So all loops lie
    within the index range of the back edges, and the graph of most layered networks is empty.
    """
    graph = nx.DiGraph()
    is_back_edge = snapshot.source >= snapshot.target
    if not is_back_edge.any():
        return graph
    min_node = snapshot.target[is_back_edge].min()
    max_node = snapshot.source[is_back_edge].max()
    synapses = np.flatnonzero((snapshot.source >= min_node) & (snapshot.target <= max_node))
    # A later parallel edge overwrites an earlier one, so the minimum delay must come last.
    synapses = synapses[np.argsort(-snapshot.delay[synapses], kind="stable")]
    arrays = snapshot.source, snapshot.target, snapshot.delay
    edges = zip(*(array[synapses].tolist() for array in arrays), strict=True)
    with pause_garbage_collection():
        graph.add_weighted_edges_from(edges, weight="delay")
    return graph
