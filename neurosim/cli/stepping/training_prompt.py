"""Step through a training, row by row."""

from collections import deque
from collections.abc import Callable

from neurosim.cli.console import print_message, print_report, show_progress
from neurosim.cli.stepping.prompt import Prompt, make_no_earlier_step_error, parse_count
from neurosim.errors import InvalidValueError, StateError
from neurosim.reporting.blocks import Block, Paragraph, Section
from neurosim.reporting.formatting import NumberFormatter, format_count
from neurosim.reporting.messages import Message
from neurosim.scenario.resolved import ResolvedScenario
from neurosim.simulation.explanation import Explanation, build_explanation_section
from neurosim.simulation.spans import join_spans
from neurosim.training.by_hand import ByHandTable, build_by_hand_report
from neurosim.training.reports import (
    build_weights_report,
    describe_training_outcome,
    format_losses,
    format_update_counts,
)
from neurosim.training.step import TrainingStep

_MAX_EXPLAINED_NEURONS = 6
_MAX_TABLE_ROWS = 20


class TrainingPrompt(Prompt):
    """The prompt whose step is one row of a training."""

    def __init__(self, setup: ResolvedScenario, formatter: NumberFormatter) -> None:
        self.training = setup.create_training()
        super().__init__(self.training.network, formatter)
        if self.training.scaling:
            print_message("The rows and the weights are for z-scores, as training sees them.")
        # The steps that `table` prints, each with its position.
        self._recent_steps: deque[tuple[int, TrainingStep]] = deque(maxlen=_MAX_TABLE_ROWS)

    def print_state(self) -> None:
        """Also make the current step the last row of `table`."""
        position = self.training.position
        while self._recent_steps and self._recent_steps[-1][0] >= position:
            self._recent_steps.pop()
        if (step := self.training.last_step) is not None:
            self._recent_steps.append((position, step))
        super().print_state()

    def build_state_report(self) -> list[Block]:
        step = self.training.last_step
        if step is None:
            weights = build_weights_report(self.network.snapshot(), self.formatter)
            return [Section("before the first row", [weights])]
        blocks: list[Block] = [self._build_step_section(step)]
        if self.training.outcome:
            blocks += self._build_outcome_report()
        return blocks

    def _build_step_section(self, step: TrainingStep) -> Section:
        names = list(dict.fromkeys([*step.targets, *reversed(step.errors)]))  # outputs first
        blocks: list[Block] = []
        for name in names[:_MAX_EXPLAINED_NEURONS]:
            title = build_explanation_section(step.explain(name), self.formatter).title
            blocks.append(Section(title, self._build_weight_update_paragraphs(step, name)))
        if len(names) > _MAX_EXPLAINED_NEURONS:
            omitted = format_count(len(names) - _MAX_EXPLAINED_NEURONS, "more neuron")
            blocks.append(Paragraph(f"… and {omitted}; ask with why NAME"))
        blocks.append(Paragraph(step.verdict))
        if len(self.training.updates) == step.epoch:
            blocks.append(Paragraph(f"end of the epoch; {self._describe_epoch_history()}"))
        title = (
            f"step {self.training.position:,}: epoch {step.epoch:,}, row {(step.row or 0) + 1:,}: "
            f"{step.describe_inputs_and_targets(self.formatter)}"
        )
        return Section(title, blocks)

    def _build_weight_update_paragraphs(self, step: TrainingStep, name: str) -> list[Block]:
        """Return the arithmetic of a neuron's error, and of each update of its weights."""
        error_line = step.explain_error(name, self.formatter)
        update_lines = step.explain_updates(name, self.formatter)
        return [Paragraph(join_spans(line)) for line in [error_line, *update_lines]]

    def _describe_epoch_history(self) -> str:
        if self.training.loss:
            return f"loss: {format_losses(self.training.loss)}"
        return f"updates: {format_update_counts(self.training.updates)}"

    def _build_outcome_report(self) -> list[Block]:
        result = self.training.run()  # training has ended, so this only installs the kept weights
        summary = Message(
            t"{describe_training_outcome(result)}; "
            t"{result.score.summary} with the weights that are kept:"
        )
        weights = build_weights_report(self.network.snapshot(), self.formatter)
        self.training.goto(self.training.position)  # restores the running weights, for `set`
        return [Paragraph(summary), weights]

    def explain_neuron(self, name: str, depth: int | None) -> Explanation:
        return self.training.explain(name, depth)

    def _train_rows_until(self, should_stop: Callable[[TrainingStep], bool]) -> None:
        """Train row by row until `should_stop` is true or training has an outcome."""
        training = self.training
        training.goto(training.position)  # applies edits of the network, which undo an outcome
        if training.outcome:
            raise StateError("training has ended; go back, or set a weight")
        while not training.outcome:
            step = training.step()
            if step is None:
                break
            self._recent_steps.append((training.position, step))
            if should_stop(step):
                break
        self.print_state()

    def _go_to_training_step(self, position: int) -> None:
        if position > self.training.position:
            self._train_rows_until(lambda _: self.training.position == position)
        else:
            self.training.goto(position)
            self.print_state()

    def do_why(self, text: str) -> None:
        """why [NAME] [DEPTH]: a neuron's arithmetic, with causes DEPTH synapses back or `all`"""
        super().do_why(text)
        step = self.training.last_step
        names = self.split_arguments(text)
        if step and len(names) == 1 and names[0] in step.errors:
            for paragraph in self._build_weight_update_paragraphs(step, names[0]):
                print_report(paragraph)

    def do_next(self, text: str) -> None:
        """next [N]: one row on, or N"""
        if text == "epoch":
            self.do_epoch("")
        else:
            self._go_to_training_step(self.training.position + parse_count(text))

    def do_epoch(self, text: str) -> None:
        """epoch [N]: on to the end of this epoch, or of N epochs"""
        final_epoch = len(self.training.updates) + parse_count(text)
        self._train_rows_until(lambda _: len(self.training.updates) >= final_epoch)

    def do_back(self, text: str) -> None:
        """back [N], back epoch: one row back, or N; to the start of the epoch"""
        if text == "epoch":
            self.training.back_epoch()
        elif self.training.position > 0:
            self.training.goto(max(self.training.position - parse_count(text), 0))
        else:
            raise make_no_earlier_step_error()
        self.print_state()

    def do_goto(self, text: str) -> None:
        """goto STEP: to where so many rows had been shown"""
        if not text:
            raise InvalidValueError("goto requires a step, as in goto 3")
        self._go_to_training_step(parse_count(text))

    def do_until(self, text: str) -> None:
        """until [mistake]: on until a row is misclassified"""
        if text not in ("", "mistake", "wrong"):
            raise InvalidValueError(
                f"in training, the only condition is until mistake, got {text!r}"
            )
        self._train_rows_until(lambda step: step.mistake)

    def do_run(self, text: str) -> None:
        """run: on to the outcome"""
        with show_progress() as on_progress:
            self.training.run(on_progress)
        self._recent_steps.clear()  # the table must have no gaps
        self.print_state()

    def do_table(self, text: str) -> None:
        """table: the by-hand table of the latest rows that you stepped through"""
        if not self._recent_steps:
            raise StateError("the table has no rows yet; take a step first")
        steps = (step for _, step in self._recent_steps)
        print_report(build_by_hand_report(ByHandTable.from_steps(steps, self.formatter)))
