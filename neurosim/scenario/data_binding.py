"""Match the columns of a scenario's data to the inputs and outputs of its network."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurosim.data import Dataset
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.model.labels import (
    Label,
    encode_targets_for_output_neurons,
    format_class_label,
    infer_output_names_and_labels,
    is_one_hot,
    is_regression,
)
from neurosim.network import Network
from neurosim.reporting.formatting import format_count, format_truncated_list
from neurosim.training.architecture import build_layered_network
from neurosim.training.options import Options


def align_features_to_inputs(data: Dataset, inputs: Sequence[str]) -> Dataset:
    """Return `data` with one column for each input: by name if any match, or else in order."""
    if len(set(inputs)) < len(inputs):
        duplicate = Counter(inputs).most_common(1)[0][0]
        raise InvalidValueError(f"the name {duplicate!r} appears twice")
    notes = list(data.notes)
    shared_names = set(inputs) & set(data.features)
    if data.has_feature_names and (shared_names or len(inputs) != len(data.features)):
        for name in inputs:
            if name not in shared_names:
                raise make_unknown_name_error(
                    "column of the data for the input", name, data.features
                )
        columns = [data.features.index(name) for name in inputs]
        if unused := [name for name in data.features if name not in shared_names]:
            notes.append(
                f"no input is named after {format_truncated_list(map(repr, unused))}; left out"
            )
    elif len(inputs) == len(data.features):
        columns = list(range(len(inputs)))
        if data.has_feature_names:
            pairs = (
                f"{name} is {column}" for name, column in zip(inputs, data.features, strict=True)
            )
            notes.append(f"inputs take the columns in order: {format_truncated_list(pairs)}")
    else:
        raise InvalidValueError(
            f"there are {format_count(len(inputs), 'input')}, but the data has "
            f"{format_count(len(data.features), 'feature')}; choose columns with data.features"
        )
    if columns != list(range(len(data.features))):
        data = replace(data, X=np.ascontiguousarray(data.X[:, columns]), image_shape=None)
    test = data.test and align_features_to_inputs(data.test, inputs)
    return replace(data, features=list(inputs), notes=notes, test=test)


def align_targets_to_outputs(data: Dataset, outputs: Sequence[str]) -> Dataset:
    """Return `data` with its target columns in the order of the outputs of the same names."""
    if len(data.targets) < 2 or not set(outputs) & set(data.targets):
        return data
    for name in data.targets:
        if name not in outputs:
            raise make_unknown_name_error("output for the target column", name, outputs)
    targets = [name for name in outputs if name in data.targets]
    y = data.y[:, [data.targets.index(name) for name in targets]]
    test = data.test and align_targets_to_outputs(data.test, outputs)
    return replace(data, y=y, targets=targets, test=test)


def replace_targets_with_class_names(data: Dataset) -> Dataset:
    """Return `data` with class names in place of the targets 0 and 1 that `positive` gives."""
    if data.labels is None:
        return data
    test = data.test and replace_targets_with_class_names(replace(data.test, labels=data.labels))
    return replace(data, y=np.array(data.labels)[data.y], test=test)


def build_network_for_data(data: Dataset, options: Options, outputs: Sequence[str]) -> Network:
    """Build the untrained network of a scenario that has no `[neurons]`."""
    with add_error_key("data", "target"):  # so that [train] is not blamed for invalid targets
        infer_output_names_and_labels(data.y, continuous=data.has_continuous_targets)
    with add_error_key("train"):
        network = build_layered_network(
            options, data.features, data.y, outputs or data.targets, data.has_continuous_targets
        )
    if outputs and list(outputs) != network.outputs:
        with add_error_key("outputs"):
            raise InvalidValueError(
                f"this data makes the outputs {format_truncated_list(map(repr, network.outputs))}; "
                "list those, or remove the key"
            )
    if data.labels:
        network.labels = dict.fromkeys(network.labels, data.labels)
    return network


def set_outputs_keeping_labels(network: Network, names: Sequence[str]) -> None:
    """Set the outputs. If each output had its own labels, those that remain keep them."""
    old_outputs = network.outputs
    old_labels = list(network.labels.items())
    network.outputs = names
    if len(old_labels) == len(old_outputs) and set(names) < set(old_outputs):
        network.labels = dict(old_labels[old_outputs.index(name)] for name in names)


def set_outputs_and_labels_from_targets(network: Network, data: Dataset) -> None:
    """Set the outputs and the labels of an existing network to match the targets of `data`.

    The network's declared outputs and labels take precedence, so that its score agrees with its
    predictions.
    """
    if not is_one_hot(network.labels, len(network.outputs)):  # else the labels name the outputs
        _set_outputs_from_target_names(network, data)
    if data.has_continuous_targets and not any(network.labels.values()):
        network.labels = network.labels or dict.fromkeys(network.outputs, ())
    with add_error_key("labels"):
        if data.has_continuous_targets and not is_regression(network.labels):
            raise InvalidValueError("the network predicts classes, but the targets are numbers")
        if set(network.labels) == set(data.targets) and list(network.labels) != data.targets:
            raise InvalidValueError(
                f"list them in the order of the outputs, {format_truncated_list(data.targets)}"
            )
        network.labels = {
            name: _match_labels_to_data_classes(labels, data)
            for name, labels in network.labels.items()
        }
    if data.labels and len(network.outputs) == 1 and not network.labels:
        network.labels = {network.outputs[0]: data.labels}
    with add_error_key("data"):
        network.labels = encode_targets_for_output_neurons(
            data.y, network.outputs, network.labels
        ).labels


def _set_outputs_from_target_names(network: Network, data: Dataset) -> None:
    """Select the neurons that are named after the target columns, or else after the classes."""
    candidates = set(network.outputs if network.has_explicit_outputs else network.neurons)
    classes = np.unique(data.y).astype(str).tolist()
    if data.targets and candidates.issuperset(data.targets):
        set_outputs_keeping_labels(network, data.targets)
    elif len(data.targets) > 1 and set(network.neurons).issuperset(data.targets):
        with add_error_key("outputs"):
            raise InvalidValueError(
                f"must include the targets, {format_truncated_list(data.targets)}"
            )
    elif len(classes) > 1 and candidates.issuperset(classes) and not network.labels:
        network.outputs = [name for name in network.neurons if name in classes]


def _match_labels_to_data_classes(labels: Sequence[Label], data: Dataset) -> Sequence[Label]:
    """Return `labels` as `data` writes them: "2" may be 2 there, and true may be 1 or "TRUE"."""
    classes = {
        format_class_label(label): label for label in data.labels or np.unique(data.y).tolist()
    }
    has_integer_targets = data.y.dtype.kind == "i"
    converted = tuple(
        _match_label_to_data_class(label, classes, has_integer_targets) for label in labels
    )
    if data.labels and set(converted) != set(data.labels) and tuple(labels) in ((0, 1), (-1, 1)):
        return data.labels  # the labels mean off and on, for one class against the rest
    return converted


def _match_label_to_data_class(
    label: Label, classes: dict[str, Label], has_integer_targets: bool
) -> Label:
    text = format_class_label(label)
    if isinstance(label, bool):
        spellings = text, text.lower(), text.upper(), str(int(label))
        return next((classes[spelling] for spelling in spellings if spelling in classes), label)
    if text in classes:
        return classes[text]
    is_integer = text.removeprefix("-").isdecimal() and str(int(text)) == text
    return int(text) if has_integer_targets and is_integer else label
