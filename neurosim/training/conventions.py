"""The conventions of a training run, in words. Textbooks differ on each of them."""

from typing import TYPE_CHECKING

import numpy as np

from neurosim.model.notation import Notation
from neurosim.reporting.formatting import format_count, format_number, format_truncated_list
from neurosim.training.options import Options

if TYPE_CHECKING:
    from neurosim.training.result import TrainingResult

_ORDER_DESCRIPTIONS = {
    "given": "in the given order",
    "shuffle": "shuffled for each epoch",
    "random": "drawn at random, with replacement",
    "mistakes": "drawn at random from those that are wrong",
}


def describe_learning_rules(result: TrainingResult) -> list[str]:
    """Return each distinct learning rule and any weight decay, with their formulas."""
    snapshot = result.network.snapshot()
    descriptions = (
        rule.describe(snapshot.activation[node], snapshot.notation.z)
        for rule, node in zip(result.rules, snapshot.outputs, strict=True)
    )
    rules = list(dict.fromkeys(descriptions))
    if weight_decay := result.options.weight_decay:
        rules.append(
            f"weight decay: each update also adds -rate × {format_number(weight_decay)} × w to "
            f"each weight, but not to the {snapshot.notation.name}"
        )
    return rules


def describe_training_options(result: TrainingResult, built: bool) -> list[str]:
    """Return a phrase for each option. `built` is whether the network was built from the data."""
    options = result.options
    phrases = [_describe_learning_rate(result)]
    if options.momentum:
        phrases.append(f"momentum {format_number(options.momentum)}")
    phrases.append(_describe_threshold_learning(result))
    if built:
        phrases.append(_describe_initial_weights(options, result.network.snapshot().notation))
    else:
        phrases.append("from the weights given")
    phrases.append(f"rows {_ORDER_DESCRIPTIONS[options.order]}")
    if options.order != "given" or (built and _has_random_initialization(options)):
        phrases.append(f"seed {options.seed}")
    if options.batch_size != 1:
        phrases.append(f"the mean update of {options.batch_size} rows at a time")
    if result.scaling:
        phrases.append("trained on z-scores, then rescaled to take raw values")
    epochs = format_count(options.epochs or 0, "epoch")
    phrases.append(f"at most {epochs}" if options.stop_early else f"exactly {epochs}")
    if options.keep == "average":
        phrases.append("keeps the average of the weights over all steps")
    elif options.keep == "best" and result.targets.values is not None:
        phrases.append("keeps the weights that had the lowest loss")
    elif options.keep == "best":
        phrases.append("keeps the weights that had the fewest wrong rows (pocket)")
    return phrases


def _describe_learning_rate(result: TrainingResult) -> str:
    snapshot = result.network.snapshot()
    nodes = result.problem.trained_nodes
    overriding_names = snapshot.get_node_names(nodes[~np.isnan(snapshot.learning_rate[nodes])])
    text = f"rate {format_number(result.options.learning_rate)}"
    changes = [
        f"{format_number(rate)} from epoch {epoch:,}"
        for epoch, rate in result.options.rate_changes.items()
    ]
    if changes:
        text += f", then {format_truncated_list(changes, 6)}"
    if overriding_names:
        text += f" (not {format_truncated_list(overriding_names, 4)}: own rates)"
    return text


def _describe_threshold_learning(result: TrainingResult) -> str:
    snapshot = result.network.snapshot()
    nodes = result.problem.trained_nodes
    fixed_names = snapshot.get_node_names(nodes[~snapshot.learn_threshold[nodes]])
    parameter = snapshot.notation.name
    if not fixed_names:
        return f"{parameter} learned"
    if len(fixed_names) < len(nodes):
        return f"{parameter} learned, but fixed in {format_truncated_list(fixed_names, 4)}"
    return f"{parameter} fixed"


def _has_random_initialization(options: Options) -> bool:
    init = options.resolved_init
    if options.association or init is None or init.low is not None:
        return True
    return bool(options.hidden) and init.sets_only_thresholds


def _describe_initial_weights(options: Options, notation: Notation) -> str:
    init = options.resolved_init
    if init is None:
        return "from small random weights"
    if init.low is not None and init.high is not None:
        bounds = f"{format_number(init.low)}..{format_number(init.high)}"
        return f"from weights and bias drawn in {bounds}"
    values = (
        format_number(notation.to_threshold_or_bias(threshold))
        for threshold in init.thresholds.flat
    )
    thresholds = f"{notation.name} {format_truncated_list(values, 6)}"
    if options.hidden and init.sets_only_thresholds:
        return f"from small random weights and {thresholds}"
    weights = np.hstack([[], *np.array(init.weights, object, ndmin=1)])  # flattens ragged lists
    if not (weights.any() or init.thresholds.any()):
        return "from zero weights"
    return f"from weights {format_truncated_list(map(format_number, weights), 6)} and {thresholds}"
