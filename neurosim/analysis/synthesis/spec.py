"""What to synthesize: the inputs, and the formula or truth column of each output."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from neurosim.analysis.synthesis.circuit import reserve_unique_name
from neurosim.errors import InvalidValueError, add_error_key, make_unknown_name_error
from neurosim.logic.formula import Formula, TruthColumn
from neurosim.logic.notation import list_formula_names, reject_possible_product_names
from neurosim.logic.parser import (
    parse_formula_or_truth_column,
    parse_named_subformulas,
    parse_truth_column,
)
from neurosim.reporting.formatting import format_count

type Logic = str | Sequence[str] | Mapping[str, str]

_STATEMENT = re.compile(r"(?:`[^`]*`|[^;])+")
_ASSIGNMENT = re.compile(r"\s*(\w+|`[^`]+`)\s*(?:\[\s*t\s*\]\s*)?=(?![=>])(.*)", re.DOTALL)
_SUBFORMULA_DEFINITION = re.compile(rf"\s*let\s{_ASSIGNMENT.pattern}", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True)
class SynthesisSpec:
    """The parsed and validated argument `logic`."""

    inputs: list[str]
    texts: dict[str, str]  # by output
    claims: dict[str, Formula | TruthColumn]  # by output
    subformula_texts: dict[str, str]  # by name
    is_temporal: bool


def parse_synthesis_spec(logic: Logic, inputs: list[str] | None) -> SynthesisSpec:
    """Parse and validate `logic`. Missing `inputs` are inferred, and unnamed outputs are named."""
    statements, subformula_texts = _split_statements(logic)
    explicit_names = [name for name, _ in statements]
    if inputs is None:
        inputs = _infer_input_names(statements, subformula_texts)
    node_names = [*inputs, *filter(None, explicit_names)]
    with add_error_key("let"):
        subformulas = parse_named_subformulas(subformula_texts, node_names)
    claims = []
    for name, text in statements:
        with _add_output_error_key(name):
            claims.append(parse_formula_or_truth_column(text, node_names, subformulas))
    outputs = _assign_default_output_names(explicit_names, [*inputs, *subformulas])
    if duplicates := [name for name, count in Counter(inputs + outputs).items() if count > 1]:
        raise _make_duplicate_name_error(duplicates[0])
    spec = SynthesisSpec(
        inputs=inputs,
        texts={name: text.strip() for name, (_, text) in zip(outputs, statements, strict=True)},
        claims=dict(zip(outputs, claims, strict=True)),
        subformula_texts=subformula_texts,
        is_temporal=any(isinstance(claim, Formula) and claim.is_temporal for claim in claims),
    )
    for name, claim in zip(explicit_names, claims, strict=True):
        with _add_output_error_key(name):
            _check_synthesizable_logic(claim, spec)
    return spec


def _add_output_error_key(name: str) -> AbstractContextManager[None]:
    return add_error_key(name) if name else nullcontext()


def _split_statements(logic: Logic) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Return the name (or "") and the text of each output, and the text of each subformula."""
    items = [logic] if isinstance(logic, str) else logic
    texts = items.values() if isinstance(items, Mapping) else items
    if not isinstance(items, Mapping | Sequence) or not all(
        isinstance(text, str) for text in [*items, *texts]
    ):
        raise InvalidValueError(
            'logic must be a formula such as "a xor b", a truth column such as "0110", '
            f"or a list or dict of such strings, got {type(logic).__name__}"
        )
    statements = []
    subformula_texts = {}
    if isinstance(items, Mapping):
        statements = list(items.items())
    else:
        for part in [part for text in items for part in _STATEMENT.findall(text) if part.strip()]:
            if match := _SUBFORMULA_DEFINITION.fullmatch(part):
                name = match[1].strip("`")
                if name in subformula_texts:
                    raise _make_duplicate_name_error(name)
                subformula_texts[name] = match[2].strip()
            else:
                statements.append(_split_output_name_from_formula(part))
    if not statements:
        raise InvalidValueError('there is nothing to build; give a formula such as "a xor b"')
    return statements, subformula_texts


def _make_duplicate_name_error(name: str) -> InvalidValueError:
    return InvalidValueError(f"the name {name!r} is given twice", id="duplicate_name", name=name)


def _split_output_name_from_formula(statement: str) -> tuple[str, str]:
    match = _ASSIGNMENT.fullmatch(statement)
    return (match[1].strip("`"), match[2]) if match else ("", statement)


def _infer_input_names(
    statements: list[tuple[str, str]], subformula_texts: dict[str, str]
) -> list[str]:
    """Return the names in order of appearance, or x1, x2, ... for truth columns alone."""
    used_names = {name for name, _ in statements} | set(subformula_texts)
    formula_texts = list(subformula_texts.values())
    row_count = 1
    for name, text in statements:
        with _add_output_error_key(name):
            if column := parse_truth_column(text):
                row_count = max(row_count, len(column))
            else:
                formula_texts.append(text)
    reject_possible_product_names(formula_texts, used_names)
    names = dict.fromkeys(name for text in formula_texts for name in list_formula_names(text))
    if inputs := [name for name in names if name not in used_names]:
        return inputs
    numbers = range(1, row_count.bit_length())
    return [reserve_unique_name(f"x{number}", used_names) for number in numbers]


def _assign_default_output_names(explicit_names: list[str], inputs: list[str]) -> list[str]:
    """Replace each empty name by y, or by y1, y2, ... if there are several."""
    used_names = {*inputs, *explicit_names}
    is_numbered = explicit_names.count("") > 1
    return [
        name or reserve_unique_name(f"y{number}" if is_numbered else "y", used_names)
        for number, name in enumerate(explicit_names, start=1)
    ]


def _check_synthesizable_logic(claim: Formula | TruthColumn, spec: SynthesisSpec) -> None:
    if spec.is_temporal and not (isinstance(claim, Formula) and claim.is_temporal):
        raise InvalidValueError("another output is temporal, so this must be too, as in a[t-1]")
    if not isinstance(claim, Formula):
        if len(claim) != 2 ** len(spec.inputs):
            raise InvalidValueError(
                f"a truth column for {format_count(len(spec.inputs), 'input')} has "
                f"{2 ** len(spec.inputs):,} bits, got {len(claim):,}"
            )
        return
    for name, lag in claim.variables:
        if lag is None and name in spec.claims:
            raise InvalidValueError(
                f"{name!r} is an output; substitute its formula, name a subformula with let, "
                f"or use an earlier value, as in {name}[t-1]"
            )
        if name not in spec.claims and name not in spec.inputs:
            raise make_unknown_name_error("input", name, spec.inputs)
        if lag == 0:
            raise InvalidValueError(
                f"a signal takes a tick to cross a synapse, so no output can depend on {name}[t]; "
                f"use a lag of at least 1, as in {name}[t-1]"
            )
