"""The check of `recall`: whether a case ends in the expected state."""

from collections.abc import Iterator

from neurosim.memory.recall import Recall
from neurosim.reporting.formatting import (
    format_number,
    format_significant_digits,
    round_for_display,
    truncate_text,
)
from neurosim.scenario.memory import ExpectedRecall
from neurosim.scenario.report import Check, Report, make_check_result


def evaluate_expected_recalls(report: Report) -> Iterator[Check]:
    """Yield a check for each case that has `recall`. For a pattern, `actual` is the overlap."""
    for (case, _), recall in zip(report.runs, report.recalls, strict=False):
        if case.recall is not None:
            check = _compare_recall_with_expectation(recall, case.recall)
            name = f"{case.title}: {check.name}" if case.title else check.name
            yield check._replace(name=name, key=(*case.key, "recall"))


def _compare_recall_with_expectation(recall: Recall, expected: ExpectedRecall) -> Check:
    detail = recall.describe_outcome()
    expected_text = repr(truncate_text(expected.text))
    if expected.state is None:
        passed = recall.outcome == expected.text
        values = {"expected": expected.text, "actual": recall.outcome}
    else:
        overlap = round_for_display(float((recall.get_state() * expected.state).mean()))
        passed = recall.is_settled and overlap >= expected.min_overlap
        values = {"expected": expected.min_overlap, "actual": overlap}  # type: ignore[dict-item]
        if expected.min_overlap < 1:
            detail = f"overlap {format_significant_digits(overlap)}; {detail}"
            minimum = format_number(expected.min_overlap)
            expected_text = f"an overlap of at least {minimum} with {expected_text}"
    if not passed:
        detail = f"expected {expected_text}, got: {detail}"
    return make_check_result("recall", passed, detail, **values)
