"""The result of an attractor search. There may be millions, so each is created on access."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import overload

import numpy as np

from neurosim.analysis.attractors.state_space import StateSpace
from neurosim.arrays import Array, Booleans, Integers
from neurosim.model.memory import PatternMatch
from neurosim.reporting.blocks import Preformatted, Section
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.reporting.plain_text import render_text

_MAX_REPR_ITEMS = 10


@dataclass(frozen=True, eq=False)
class Attractor:
    """A fixed point or a cycle, with the number and the fraction of states that end in it."""

    basin: int  # how many of the tried states end here
    share: float
    period: int  # 1 for a fixed point; in sweeps, if neurons are updated one at a time
    _space: StateSpace
    _list_cycle_states: Callable[[int], Booleans]  # from a tick count to that many states

    def compute_outputs(self, max_ticks: int | None = None) -> Array:
        """Return the outputs over one period, or its first `max_ticks`, as ticks x neurons."""
        tick_count = min(max_ticks or self.period, self.period)
        return self._space.get_outputs(self._list_cycle_states(tick_count))

    @cached_property
    def states(self) -> list[dict[str, int]]:
        """Each neuron's output, at each tick of the cycle."""
        names = self._space.neuron_names
        return [dict(zip(names, row, strict=True)) for row in self.compute_outputs().tolist()]

    def on(self, ticks: int | None = None) -> list[list[str]]:
        """Return the neurons that are on at each tick of the cycle.

        Parameters
        ----------
        ticks : int, optional
            The maximum number of ticks to list. By default, one period.

        Returns
        -------
        list of list of str
            The names of the neurons that are on, for each tick.

        Examples
        --------
        >>> import neurosim as ns
        >>> ns.attractors(ns.load("yeast").network)[0].on()
        [['Cdh1', 'Sic1']]
        """
        names = np.array(self._space.neuron_names, dtype=object)
        return [names[row > 0].tolist() for row in self.compute_outputs(ticks)]

    @property
    def energy(self) -> float | None:
        """The energy of a fixed point, if there are stored patterns or symmetric weights."""
        if self.period > 1:
            return None
        energies = self._space.compute_energies(self._list_cycle_states(1))
        return None if energies is None else float(energies[0])

    @property
    def nearest(self) -> PatternMatch | None:
        """The `name` and `overlap` of the stored pattern nearest to a fixed point, if any."""
        memory = self._space.network.memory
        if memory is None or self.period > 1:
            return None
        return memory.find_nearest_pattern(np.where(self.compute_outputs()[0] > 0, 1, -1))

    @property
    def kind(self) -> str:
        """Either "fixed point", or text such as "cycle of 3"."""
        return "fixed point" if self.period == 1 else f"cycle of {self.period:,}"

    def __repr__(self) -> str:
        states = [
            f"{{{format_truncated_list(map(repr, names))}}}" for names in self.on(_MAX_REPR_ITEMS)
        ]
        if self.period > _MAX_REPR_ITEMS:
            states.append("...")
        return f"Attractor({self.kind}, basin {self.basin:,}: {' -> '.join(states)})"


class Attractors(Sequence[Attractor]):
    """A sequence of attractors, with the largest basin first.

    Attributes
    ----------
    basins, periods : ndarray of int
        One entry for each attractor.
    network : Network
        A copy of the network.
    neurons : list of str
        The neuron names, in the order of a state's columns.
    inputs : dict
        The value at which each input was held.
    state_count, tried : int
        The number of all states, and of those that were followed.
    exhaustive : bool
        Whether every state was followed.
    unsettled : int
        The number of followed states that reached no attractor within the tick limit.
    """

    def __init__(
        self,
        space: StateSpace,
        basins: Integers,
        periods: Integers,
        list_cycle_states: Callable[[int, int], Booleans],
        sample_count: int | None = None,
    ) -> None:
        """`list_cycle_states(index, tick_count)` returns the states for `basins[index]`."""
        self._space = space
        self._list_cycle_states = list_cycle_states
        self._order = np.argsort(-basins, kind="stable")
        self.basins = basins[self._order]
        self.periods = periods[self._order]
        self.network = space.network
        self.neurons = space.neuron_names
        self.inputs = space.inputs
        self.exhaustive = sample_count is None
        self.state_count = space.state_count
        self.tried = sample_count or space.state_count
        self.unsettled = self.tried - int(basins.sum())

    def __len__(self) -> int:
        return len(self.basins)

    @overload
    def __getitem__(self, index: int) -> Attractor: ...
    @overload
    def __getitem__(self, index: slice) -> list[Attractor]: ...
    def __getitem__(self, index: int | slice) -> Attractor | list[Attractor]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        basin = int(self.basins[index])
        period = int(self.periods[index])
        list_cycle_states = partial(self._list_cycle_states, int(self._order[index]))
        return Attractor(basin, basin / self.tried, period, self._space, list_cycle_states)

    @property
    def scope(self) -> str:
        """A description of the states that were tried."""
        if self.exhaustive:
            return f"all {format_count(self.tried, 'state')}"
        return f"a sample of {self.tried:,} out of {self._space.format_state_count()} states"

    def render_transition_graph(self, suffix: str) -> str | bytes:
        """Return a picture of all states and their transitions, with the attractors marked.

        Parameters
        ----------
        suffix : str
            The file extension that selects the format, such as ".svg" or ".dot".

        Returns
        -------
        str or bytes
            Source text for a format such as DOT, and bytes for a rendered image.

        Examples
        --------
        >>> import neurosim as ns
        >>> attractors = ns.attractors(ns.load("memory-cell").network)
        >>> attractors.render_transition_graph(".dot").count("->")
        2
        """
        from neurosim.analysis.attractors import transition_graph  # it loads the renderers

        transition_graph.check_drawable_state_count(self._space)
        cycles = [attractor._list_cycle_states(attractor.period) for attractor in self]
        states = np.vstack([np.zeros((0, self._space.bit_count), dtype=bool), *cycles])
        return transition_graph.render_transition_graph(self._space, states, suffix)

    def __repr__(self) -> str:
        lines = list(map(repr, self[:_MAX_REPR_ITEMS]))
        if len(self) > _MAX_REPR_ITEMS:
            lines.append("...")
        title = f"{format_count(len(self), 'attractor')} from {self.scope}"
        return render_text(Section(title, [Preformatted(lines)]))
