"""Which neurons are updated at each tick: all of them, or one.

A random draw depends only on the seed and the tick. There is no generator state, so both engines
update the same neuron, and going back has nothing to restore.
"""

from typing import NamedTuple

from neurosim.model.row_order import draw_random_index
from neurosim.validation import make_value_error

UPDATE_ORDERS = ("synchronous", "sequential", "random")


def check_update_order_name(name: object) -> str:
    """Return `name`, or raise with all choices: the nearest to "asynchronous" is its opposite."""
    if not isinstance(name, str) or name not in UPDATE_ORDERS:
        raise make_value_error(
            '"synchronous" (all neurons at once), or "sequential" or "random" (one at a tick)', name
        )
    return name


class UpdateOrder(NamedTuple):
    """The value of `Network.update` and of `Network.update_seed`, in a form that kernels accept."""

    is_asynchronous: bool = False  # one neuron is updated at each tick
    is_random: bool = False
    seed: int = 0

    @classmethod
    def from_name(cls, name: str, seed: int) -> UpdateOrder:
        """Return the order called `name`, which is one of `UPDATE_ORDERS`."""
        return cls(name != "synchronous", name == "random", seed)

    @property
    def name(self) -> str:
        """One of `UPDATE_ORDERS`."""
        if not self.is_asynchronous:
            return "synchronous"
        return "random" if self.is_random else "sequential"

    def describe(self) -> str:
        """Return a phrase for reports and captions."""
        if not self.is_asynchronous:
            return "all neurons are updated at each tick"
        selection = f"at random with seed {self.seed}" if self.is_random else "in turn"
        return f"one neuron is updated at each tick, {selection}"


SYNCHRONOUS = UpdateOrder()


def select_updated_neuron_index(order: UpdateOrder, tick: int, neuron_count: int) -> int:
    """Return the index, among the neurons, of the one that an asynchronous `order` updates.

    `tick` is at least 1. Both engines call this, so it uses only what numba compiles.
    """
    if order.is_random:
        return draw_random_index(order.seed, 0, tick, neuron_count)
    return (tick - 1) % neuron_count
