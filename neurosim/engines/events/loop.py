"""The simpy environment that runs the ticks of a simulation and the rows of a training."""

from collections.abc import Callable, Generator
from typing import Any

import simpy
from simpy.core import SimTime
from simpy.events import NORMAL, EventPriority

from neurosim.errors import NeurosimError, StateError

type Process[Result] = Generator[simpy.Event, Any, Result]  # yields the events that it waits for


class SignalEvent(simpy.Timeout):
    """An event of the engine. Its value holds the signals that arrive together, if any.

    One event for all signals that are due at one time is many times faster than one for each.
    """


class EventLoop(simpy.Environment):
    """An environment with a clock process, which runs one tick or one row at each integer time.

    Rows that no user's process can interrupt need no clock, and use `run_process`.
    Until the clock starts, `on_use` is called whenever a user schedules an event or calls `run`.
    """

    def __init__(self, start: int = 0, on_use: Callable[[], None] | None = None) -> None:
        super().__init__(start)
        self._on_use = on_use
        self._cycle_count = 0  # the clock's completed cycles
        self._is_finished: Callable[[], bool] = lambda: True
        self._last_user_event_time: SimTime = -1

    def start_clock(
        self, run_cycle: Callable[[], Process[Any]], is_finished: Callable[[], bool]
    ) -> None:
        """Call `run_cycle` at each integer time. `run()` continues until `is_finished()`."""
        self._on_use = None
        self._is_finished = is_finished
        last_user_event_time = self._last_user_event_time
        self.process(self._run_clock(run_cycle))
        self._last_user_event_time = last_user_event_time  # the clock's start is no user's event

    def _run_clock(self, run_cycle: Callable[[], Process[Any]]) -> Process[None]:
        while True:
            # simpy runs simultaneous events in scheduling order, and the clock must come last.
            while self.peek() == self.now:
                yield SignalEvent(self, 0)
            yield from run_cycle()
            self._cycle_count += 1
            yield SignalEvent(self, 1)

    def advance(self) -> None:
        """Process events until the clock has completed one more cycle."""
        cycle_count = self._cycle_count
        while self._cycle_count == cycle_count:
            self.step()

    def run_process[Result](self, process: Process[Result]) -> Result:
        """Run one process to its end, and return its result."""
        result: Result = self.run(self.process(process))
        return result

    @property
    def has_waiting_processes(self) -> bool:
        """Whether a user's process has a pending event."""
        return self._last_user_event_time >= self.peek()

    def require_no_waiting_processes(self) -> None:
        if self.has_waiting_processes:
            raise StateError(
                "a process is waiting in env, and Python cannot copy a running process; "
                "make the copy before the process starts, or after it has ended"
            )

    def close(self) -> None:
        """Make any further use an error, so that no process is silently lost."""

        def raise_closed_error() -> None:
            raise StateError("this event loop has ended with its processes; read env again")

        self._on_use = raise_closed_error

    # Overrides of simpy.Environment

    def schedule(
        self, event: simpy.Event, priority: EventPriority = NORMAL, delay: SimTime = 0
    ) -> None:
        if not isinstance(event, SignalEvent):
            if self._on_use:
                self._on_use()
            self._last_user_event_time = max(self._last_user_event_time, self.now + delay)
        super().schedule(event, priority, delay)

    def step(self) -> None:
        try:
            super().step()
        except NeurosimError as error:
            raise error.__cause__ or error from None  # simpy raises a copy, without the fields

    def run(self, until: SimTime | simpy.Event | None = None) -> Any:
        if self._on_use:
            self._on_use()
        if until is not None:
            return super().run(until)
        while not self._is_finished():  # the clock never runs out of events
            self.advance()
        return None
