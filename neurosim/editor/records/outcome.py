"""The summary at the end of a training. Each line has a kind, which selects its style."""

from collections.abc import Iterator

import numpy as np

from neurosim.editor.advice import serialize_message_with_fixes
from neurosim.editor.protocol.records import ConfusionMatrix, ScoreRecord, SummaryLine
from neurosim.model.labels import format_class_label, is_one_hot
from neurosim.reporting.formatting import escape_control_characters, format_compact_number
from neurosim.reporting.messages import Message, Setting
from neurosim.scenario.report import Report
from neurosim.scenario.report_blocks import ARGMAX_NOTE
from neurosim.training.reports import (
    describe_accuracy_or_loss,
    describe_training_outcome,
)
from neurosim.training.result import TrainingResult
from neurosim.training.scoring import Score

type StyledLine = tuple[str, str]  # the kind, and the text

_MAX_CONFUSION_CLASSES = 16
_KEPT_WEIGHTS_NOTES = {
    "best": "These weights are the best that training met (the pocket).",
    "average": "These weights are the average over all steps.",
}


def serialize_training_outcome(result: TrainingResult, report: Report | None) -> list[SummaryLine]:
    """Return lines on how the training ended and why. The page shows them first."""
    return [_serialize_summary_line(*line) for line in _iter_outcome_lines(result, report)]


def serialize_outcome_notes(result: TrainingResult, report: Report | None) -> list[SummaryLine]:
    """Return the lines that follow the scores and the tables."""
    lines: list[StyledLine] = []
    if result.loss and result.targets.values is None:
        lines.append(("", f"Loss after the last epoch: {format_compact_number(result.loss[-1])}"))
    if is_one_hot(result.targets.labels, len(result.network.outputs)):
        lines.append(("muted", ARGMAX_NOTE))
    if report and not _is_failure_due_to_inseparability(result, report):
        lines += _iter_separability_lines(report)
    return [_serialize_summary_line(*line) for line in lines]


def serialize_training_scores(result: TrainingResult, report: Report | None) -> list[ScoreRecord]:
    """Return the accuracy or the loss on the training rows, and on any held-out rows."""
    scores = {"Training rows": result.score}
    if report and report.test_score:
        scores["Held-out rows"] = report.test_score
    return [
        {
            "title": title,
            "summary": describe_accuracy_or_loss(score, with_baseline=True),
            "confusion": _serialize_confusion_matrix(score),
        }
        for title, score in scores.items()
    ]


def _serialize_confusion_matrix(score: Score) -> ConfusionMatrix | None:
    if not 0 < len(score.classes) <= _MAX_CONFUSION_CLASSES:
        return None
    classes = [escape_control_characters(format_class_label(label)) for label in score.classes]
    return {"classes": classes, "counts": score.confusion.tolist()}


def _serialize_summary_line(kind: str, text: str) -> SummaryLine:
    record = serialize_message_with_fixes(text)
    message = escape_control_characters(record["message"])
    if kind == "lead":
        message = message[0].upper() + message[1:]
    return {"kind": kind, "text": message, "fixes": record["fixes"]}


def _iter_outcome_lines(result: TrainingResult, report: Report | None) -> Iterator[StyledLine]:
    yield "lead", describe_training_outcome(result)
    if result.outcome == "cycling" and (epoch := _find_epoch_with_same_weights(result)) is not None:
        earlier = f"after epoch {epoch:,}" if epoch else "at the start"
        yield "", f"The weights after epoch {result.epochs:,} are the same as {earlier}."
    if result.options.keep in _KEPT_WEIGHTS_NOTES:
        yield "", _KEPT_WEIGHTS_NOTES[result.options.keep]
    if report and _is_unconverged_on_separable_data(result, report):
        yield "", _advise_on_separable_data(result, report)
    if report and _is_failure_due_to_inseparability(result, report):
        yield from _iter_separability_lines(report)


def _iter_separability_lines(report: Report) -> Iterator[StyledLine]:
    if report.verdicts:
        yield "title", "Could one neuron alone get every row right?"
    for name, verdict in report.verdicts.items():
        separability = verdict.separability
        yield "", f"{name}: {separability.verdict}; {separability.reason}."


def _is_failure_due_to_inseparability(result: TrainingResult, report: Report) -> bool:
    """Return whether one neuron has failed on rows that no neuron can get right."""
    if result.converged or len(result.network.neurons) > 1:
        return False
    return any(not verdict.separability.separable for verdict in report.verdicts.values())


def _is_unconverged_on_separable_data(result: TrainingResult, report: Report) -> bool:
    separable = [verdict.separability.separable for verdict in report.verdicts.values()]
    return result.outcome == "out_of_epochs" and bool(separable) and all(separable)


def _advise_on_separable_data(result: TrainingResult, report: Report) -> str:
    fact = "Some weights do get every row right"
    rule = result.rules[0]
    if not (rule.comes_to_rest or rule.descends):
        perceptron = Setting("rule", "perceptron", table="train")
        return Message(t"{fact}, but this rule does not correct its errors. Try {perceptron}.")
    epochs = Setting("epochs", table="train")
    if report.setup.is_built_from_data and not result.scaling:
        # Separable measurements that lie far from 0 can take a perceptron thousands of epochs.
        standardize = Setting("standardize", True, table="train")
        return Message(t"{fact}. Try {standardize}, or raise {epochs}.")
    return Message(t"{fact}. Try raising {epochs}.")


def _find_epoch_with_same_weights(result: TrainingResult) -> int | None:
    """Return the latest earlier epoch that ended with the same weights as the last one."""
    history = result.history(as_trained=True)
    *earlier, last = history.parameters
    is_same = np.isclose(earlier, last, rtol=1e-9, atol=1e-9 * np.abs(earlier).max()).all(axis=1)
    return int(history.epochs[:-1][is_same][-1]) if is_same.any() else None
