"""Edits of the data and the training."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from neurosim.data import Dataset
from neurosim.data.builtin_datasets import REAL_DATASETS
from neurosim.editor.edits.context import EditContext, Index, Point, convert_whole_float_to_int
from neurosim.editor.edits.key_edits import remove_array_item, remove_drawn_network
from neurosim.editor.edits.node_edits import replace_network_in_toml
from neurosim.editor.protocol.records import ScenarioTable
from neurosim.editor.records.plane import MAX_POINTS
from neurosim.errors import InvalidValueError
from neurosim.logic.printer import quote_formula_identifier
from neurosim.model.labels import decode_predictions
from neurosim.network import Network
from neurosim.reporting.formatting import round_for_display
from neurosim.scenario.report import Report
from neurosim.training.options import REAL_DATA_OPTIONS, Options
from neurosim.training.scoring import score_network

_FIRST_HIDDEN_LAYER_SIZE = 4
_TRAINING_CHECKS = (
    *("expect.outcome", "expect.epochs", "expect.updates", "expect.weights", "expect.loss"),
    *("expect.accuracy", "expect.test_accuracy", "expect.separable"),
)


def enable_training(context: EditContext, /) -> None:
    """Train a drawn network on its data, or else on its goals, or else on "and" of its inputs."""
    network = context.setup.network
    network.snapshot().require_no_loops_or_refractory("train it")
    if context.get_value("data") is None:
        conjunction = " and ".join(map(quote_formula_identifier, network.inputs))
        formulas = {
            name: context.get_value("expect", "logic", name) or conjunction
            for name in network.outputs
        }
        logic = formulas if len(formulas) > 1 else next(iter(formulas.values()))
        context.set_value(["data", "logic"], logic)
    context.set_value(["train"], {})


def keep_trained_weights(context: EditContext, /) -> None:
    """Write the trained network into the text, and remove the training."""
    report = context.report
    if report.training:
        replace_network_in_toml(context, _round_trained_parameters(report))
    context.remove_dotted_keys("train")
    if context.get_value("data", "logic") is not None:
        context.remove_dotted_keys("data")
    context.remove_dotted_keys(*_TRAINING_CHECKS)


def set_learning_rate_from_epoch(
    context: EditContext,
    /,
    epoch: Annotated[int, Field(ge=1)],
    rate: Annotated[float, Field(gt=0)],
) -> None:
    """Use `rate` from `epoch` to the end, and leave the earlier epochs as they were."""
    options = context.setup.options
    if options is None:
        raise InvalidValueError("this scenario trains nothing")
    rates = {str(first): value for first, value in options.rate_changes.items() if first < epoch}
    if epoch == 1:
        context.set_value(["train", "learning_rate"], convert_whole_float_to_int(rate))
    elif rate != options.get_learning_rate(epoch - 1):
        rates[str(epoch)] = convert_whole_float_to_int(rate)
    context.set_value(["train", "learning_rate_from_epoch"], rates or None)


def resize_hidden_layers(
    context: EditContext, /, layer: Index | None, change: Literal[-1, 1]
) -> None:
    """Add or remove a neuron of the hidden `layer`, or the last layer if `layer` is None."""
    setup = context.setup
    if not (setup.options and setup.is_built_from_data):
        raise InvalidValueError("layers can be resized only in a network built from data")
    old_sizes = setup.options.hidden_sizes
    sizes = list(old_sizes)
    if layer is None and change > 0:
        sizes.append(sizes[-1] if sizes else _FIRST_HIDDEN_LAYER_SIZE)
    elif layer is None:
        sizes = sizes[:-1]
    elif layer < len(sizes):  # an earlier pending edit may have removed the layer
        sizes[layer] = max(sizes[layer] + change, 1)
    if sizes == old_sizes:
        return
    context.set_value(["train", "hidden"], sizes or None)
    removed_keys = [
        key
        for key in [*_TRAINING_CHECKS, *_list_options_unfit_for_layers(setup.options, sizes)]
        if context.get_value(*key.split(".")) is not None
    ]
    context.remove_dotted_keys(*removed_keys)
    if removed_keys:
        key_list = ", ".join(removed_keys)
        context.notice = f"These keys were for the earlier layers, so they are removed: {key_list}."


def _list_options_unfit_for_layers(options: Options, hidden_sizes: list[int]) -> list[str]:
    """Return the keys whose values would keep a network with `hidden_sizes` from learning."""
    keys = []
    init = options.resolved_init
    if init and init.low is None and not init.sets_only_thresholds and hidden_sizes:
        keys.append("init")  # given weights have another shape, and equal ones stay equal
    if options.rule and options.rule.passes_back != bool(hidden_sizes):
        keys += ["rule", "margin"]
    activation = options.hidden_activation
    if activation.all_or_none if hidden_sizes else activation.hidden_only:
        keys += ["activation", "strict"]
    return [f"train.{key}" for key in keys]


def replace_training_data(context: EditContext, /, source: ScenarioTable) -> None:
    """Train on other data. A drawn network is kept only if it matches the new columns.

    Unless the user has set options, real data gets those of `neurosim train`.
    """
    context.remove_dotted_keys("data", "labels", *_TRAINING_CHECKS)
    context.set_value(["data"], source)
    has_default_options = context.get_value("train") in (None, {}, REAL_DATA_OPTIONS)
    if has_default_options:
        context.set_value(["train"], {})
    setup = context.draft.setup if context.has_drawn_network else None
    if not (setup and setup.data):
        remove_drawn_network(context)
        context.remove_dotted_keys("inputs", "stimulus", "ticks", "case", "expect")
        if has_default_options and (
            "file" in source or source.get("dataset") in list(REAL_DATASETS)
        ):
            context.set_value(["train"], REAL_DATA_OPTIONS)


def edit_data_point(
    context: EditContext,
    /,
    index: Index | None,
    position: Point | None,
    outputs_on: list[bool] | None = None,
) -> None:
    """Add a data point if `index` is None, remove it if `position` is None, and else move it.

    A new point gets the class whose target outputs are `outputs_on`.
    """
    _remove_checks_of_training(context)
    _write_dataset_as_inline_rows(context)
    if index is None:
        network = context.setup.network
        if position is None or outputs_on is None or len(outputs_on) != len(network.outputs):
            raise InvalidValueError("a new point needs a position, and one of the classes")
        targets = np.array([outputs_on])
        labels = decode_predictions(network.labels, targets, targets.argmax(axis=1))
        new_row = [*map(convert_whole_float_to_int, position), *labels.ravel().tolist()]
        context.append_array_item(("data", "rows"), new_row)
        return
    row = context.get_value("data", "rows", index)
    if position is None or row is None:
        _remove_data_row(context, index)
    else:
        context.set_value(
            ("data", "rows", index), [*map(convert_whole_float_to_int, position), *row[2:]]
        )


def _round_trained_parameters(report: Report) -> Network:
    """Return the network with ten digits for each weight, unless that changes its results."""
    assert report.setup.data and report.score
    network = report.network.copy()
    parameters = network.snapshot().parameters.tolist()
    network.set_parameters(np.array(list(map(round_for_display, parameters))))
    score = score_network(network, report.setup.data.X, report.setup.data.y)
    has_same_classes = np.array_equal(score.is_wrong, report.score.is_wrong)
    has_same_loss = np.isclose(score.loss, report.score.loss, rtol=1e-6)
    return network if has_same_classes and has_same_loss else report.network


def _remove_checks_of_training(context: EditContext) -> None:
    """Remove the expected results of training, which were those of the rows before the edit."""
    old_text = context.document.text
    context.remove_dotted_keys(*_TRAINING_CHECKS)
    if context.document.text != old_text:
        context.notice = "The checks were about the earlier points, so they are removed."


def _remove_data_row(context: EditContext, index: int) -> None:
    """Remove a row, unless its class is known only from that row."""
    labels = context.setup.network.labels
    remove_array_item(context, ["data", "rows", index])
    setup = context.draft.setup
    if setup is None or setup.network.labels != labels:
        raise InvalidValueError(
            "this is the last point of its class, and the network is built from the classes; "
            "move it, or first add another"
        )


def _write_dataset_as_inline_rows(context: EditContext) -> None:
    """Write the rows as training uses them, so that editing one does not affect the others."""
    written = context.get_value("data") or {}
    has_only_rows = written.keys() - {"test", "positive"} == {"rows"}
    if has_only_rows and not isinstance(written.get("test"), float):
        return
    report = context.report
    setup = report.setup
    data = setup.data
    if not (data and report.training) or len(data.X) > MAX_POINTS:
        raise InvalidValueError(f"points can be edited in a training of up to {MAX_POINTS} rows")
    if not data.is_exercise:  # rows in the text have other defaults, so pin the current values
        options = report.training.options
        for key in ["order", "learning_rate", "epochs"] if options.hidden else ["order"]:
            context.set_value(["train", key], getattr(options, key))
    table: dict[str, Any] = {"rows": _serialize_dataset_rows(data)}
    if data.labels:
        table["positive"] = data.labels[1]
    if data.test:
        table["test"] = {"rows": _serialize_dataset_rows(data.test)}
    context.set_value(["data"], table)
    # The data may have named the inputs and outputs, which rows in the text cannot do.
    if setup.is_built_from_data:
        context.set_value(["inputs"], data.features)
    new_setup = None if setup.is_built_from_data else context.draft.setup
    if new_setup is None or new_setup.network.outputs != setup.network.outputs:
        context.set_value(["outputs"], setup.network.outputs)


def _serialize_dataset_rows(data: Dataset) -> list[list[Any]]:
    targets = data.y.reshape(len(data.y), -1).tolist()
    return [
        [*map(convert_whole_float_to_int, features), *target]
        for features, target in zip(data.X.tolist(), targets, strict=True)
    ]
