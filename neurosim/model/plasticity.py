"""Synapses that learn while a simulation runs, each from the activity at its own two ends."""

import math
from functools import partial
from typing import Any, ClassVar

from neurosim.errors import InvalidValueError
from neurosim.model.arithmetic import clip_to_bounds
from neurosim.model.synapse import Synapse
from neurosim.reporting.formatting import format_number
from neurosim.validation import check_finite, check_non_negative, make_value_error


def _check_bound(value: object, unbounded: float) -> float:
    return unbounded if value is None or value == unbounded else check_finite(value)


def _check_proportion(value: object) -> float:
    number = check_finite(value)
    if not 0 <= number <= 1:
        raise make_value_error("from 0 to 1", value)
    return number


class BoundedSynapse(Synapse):
    """The parameters that the built-in rules share. `HebbSynapse` describes them."""

    __slots__ = ("decay", "learning_rate", "max_weight", "min_weight")
    SETTINGS: ClassVar = Synapse.SETTINGS | {
        "learning_rate": check_finite,
        "decay": _check_proportion,
        "min_weight": partial(_check_bound, unbounded=-math.inf),
        "max_weight": partial(_check_bound, unbounded=math.inf),
    }
    STATE_ATTRIBUTES: ClassVar[tuple[str, ...]] = ()  # what `compute_weight_change` assigns
    FORMULA: ClassVar[str]  # `compute_weight_change` without the decay, for explanations

    def __init__(
        self,
        weight: float = 1,
        delay: int = 1,
        veto: bool = False,
        plastic: bool = True,
        *,
        learning_rate: float = 0.1,
        decay: float = 0,
        min_weight: float = -math.inf,
        max_weight: float = math.inf,
    ) -> None:
        super().__init__(weight, delay, veto, plastic)
        self.learning_rate = learning_rate
        self.decay = decay
        self.min_weight = min_weight
        self.max_weight = max_weight
        # A veto's weight reads as 0, and a graph file saves it so.
        if not veto and not self.min_weight <= self._weight <= self.max_weight:
            raise InvalidValueError(
                f"weight must be from min_weight ({format_number(self.min_weight)}) to "
                f"max_weight ({format_number(self.max_weight)}), got {format_number(self._weight)}",
                id="weight_out_of_bounds",
            )

    def adjust(self, step: float, momentum: float = 0) -> None:
        """Add `step` to the weight, and keep it from `min_weight` to `max_weight`."""
        super().adjust(step, momentum)
        self.weight = clip_to_bounds(self._weight, self.min_weight, self.max_weight)


class HebbSynapse(BoundedSynapse):
    """Hebb's rule: the weight grows when the source and the target are active together.

    Parameters
    ----------
    weight, delay, veto, plastic
        See `Synapse`.
    learning_rate : float
        The factor of each change. A negative one gives anti-Hebbian learning.
    decay : float
        The fraction of the weight that is lost at each tick.
    min_weight, max_weight : float
        The bounds of the weight. By default there are none.

    Examples
    --------
    >>> import neurosim as ns
    >>> ns.HebbSynapse(weight=0, learning_rate=0.5).compute_weight_change(pre=1, post=1)
    0.5
    """

    __slots__ = ()
    FORMULA = "{learning_rate}×{pre}×{post}"

    def compute_weight_change(self, pre: float, post: float) -> float:
        return self.learning_rate * pre * post - self.decay * self.weight


class OjaSynapse(BoundedSynapse):
    """Oja's rule: Hebb's rule, with a term that keeps the length of a neuron's weights near 1.

    The weights of a linear neuron approach the first principal component of its inputs.

    Parameters
    ----------
    weight, delay, veto, plastic, learning_rate, decay, min_weight, max_weight
        See `HebbSynapse`.

    Examples
    --------
    >>> import neurosim as ns
    >>> ns.OjaSynapse(weight=0.5, learning_rate=1).compute_weight_change(pre=1, post=0.5)
    0.375
    """

    __slots__ = ()
    FORMULA = "{learning_rate}×{post}×({pre} - {post}×{weight})"

    def compute_weight_change(self, pre: float, post: float) -> float:
        return self.learning_rate * post * (pre - post * self.weight) - self.decay * self.weight


class STDPSynapse(BoundedSynapse):
    """Spike-timing-dependent plasticity: the order of two spikes gives the sign of the change.

    The weight grows when the target fires at or after the arrival of a spike, and shrinks when a
    spike arrives after the target has fired. Two decaying traces hold the recent spikes.

    Parameters
    ----------
    weight, delay, veto, plastic, learning_rate, decay, min_weight, max_weight
        See `HebbSynapse`.
    depression : float
        The size of a decrease, relative to an increase.
    trace_decay : float
        The fraction of each trace that is lost at each tick. For a time constant of tau ticks,
        it is 1 - exp(-1 / tau).
    pre_trace, post_trace : float
        The initial values of the traces.

    Examples
    --------
    >>> import neurosim as ns
    >>> synapse = ns.STDPSynapse(learning_rate=1, trace_decay=0.5)
    >>> [synapse.compute_weight_change(pre, post) for pre, post in [(1, 0), (0, 1), (1, 0)]]
    [0.0, 0.5, -0.5]
    """

    __slots__ = ("depression", "post_trace", "pre_trace", "trace_decay")
    SETTINGS: ClassVar = BoundedSynapse.SETTINGS | {
        "depression": check_non_negative,
        "trace_decay": _check_proportion,
        "pre_trace": check_finite,
        "post_trace": check_finite,
    }
    STATE_ATTRIBUTES = ("pre_trace", "post_trace")
    FORMULA = (
        "{learning_rate}×({post_spike}×({pre_trace} + {pre_spike})"
        " - {depression}×{pre_spike}×{post_trace})"
    )

    def __init__(
        self,
        *arguments: Any,
        depression: float = 1,
        trace_decay: float = 0.5,
        pre_trace: float = 0,
        post_trace: float = 0,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self.depression = depression
        self.trace_decay = trace_decay
        self.pre_trace = pre_trace
        self.post_trace = post_trace

    def compute_weight_change(self, pre: float, post: float) -> float:
        pre_spike = max(pre, 0.0)  # a sign neuron emits -1 between its spikes
        post_spike = max(post, 0.0)
        increase = post_spike * (self.pre_trace + pre_spike)
        decrease = self.depression * pre_spike * self.post_trace
        self.pre_trace = (self.pre_trace + pre_spike) * (1 - self.trace_decay)
        self.post_trace = (self.post_trace + post_spike) * (1 - self.trace_decay)
        return self.learning_rate * (increase - decrease) - self.decay * self.weight
