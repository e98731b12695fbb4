"""Checking a network against claims about each row of its truth table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from neurosim import limits
from neurosim.analysis.verification.proof import ProofResults, prove_row_claims
from neurosim.analysis.verification.row_claims import LogicClaim, RowClaim
from neurosim.arrays import Array, Booleans
from neurosim.engines.budget import ITEM_OPERATIONS, charge_work_budget
from neurosim.errors import InvalidValueError, StateError, make_unknown_name_error
from neurosim.logic.assumption import Assumption
from neurosim.logic.formula import Formula, TruthColumn, Variable, make_truth_table_inputs
from neurosim.network import Network
from neurosim.progress import ProgressCallback
from neurosim.reporting.formatting import format_count
from neurosim.simulation.evaluation import convert_booleans_to_input_levels

SAMPLE_SIZE = 2**17
_MAX_INPUTS_WITHOUT_PROOF = 16  # with more, a proof is usually faster than enumeration
_BIT_OPERATIONS_PER_OPERATION = 8  # on Boolean arrays, relative to the unit of the work budget
_BLOCK_BITS = 16
_MAX_BLOCK_CELLS = 2**22
_FIRST_BLOCK_ROWS = 256  # most wrong networks fail on these, before any long evaluation starts
_RANDOM_BIT_OPERATIONS = 10


class Mismatch(NamedTuple):
    """A row or a history of the inputs on which the network is wrong."""

    inputs: dict[str, list[int]]  # each input's value in that row, or at each tick so far
    expected: bool  # this and `actual` apply to a claim about one node
    actual: float
    row: int | None = None  # of the truth table, from 0; None if that is too long to enumerate
    tick: int | None = None
    on_states: Mapping[str, bool] = {}  # in a row, whether each node of the claim is on


@dataclass(frozen=True)
class Verdict:
    """The result of checking one claim. A pass is a proof only if it is `exhaustive`."""

    mismatch: Mismatch | None
    exhaustive: bool = True
    scope: str = ""  # a description of the cases that were tried
    is_undecided: bool = False  # a proof was required, and did not finish

    @property
    def passed(self) -> bool:
        """Whether no mismatch was found, and no required proof is missing."""
        return self.mismatch is None and not self.is_undecided

    def describe_without_mismatch(self, claim_text: str) -> str:
        """Return how far the claim was checked, given that no mismatch was found."""
        if self.is_undecided:
            return f"not proved: {claim_text} was tried only on {self.scope}"
        return f"{claim_text}, on {self.scope}"


def check_claim_fits_network(network: Network, claim: Formula | TruthColumn) -> None:
    """Raise an error if the formula or truth column cannot be checked on this network."""
    inputs = network.inputs
    if isinstance(claim, Formula):
        # A temporal formula may also read neurons.
        kind, names = ("node", list(network)) if claim.is_temporal else ("input", inputs)
        known_names = set(names)
        for variable in claim.variables:
            if variable.name not in known_names:
                raise make_unknown_name_error(kind, variable.name, names)
        if claim.is_temporal:
            return
    elif len(claim) != 2 ** len(inputs):
        raise InvalidValueError(
            f"the truth column has {len(claim)} bits, "
            f"but {format_count(len(inputs), 'input')} make {2 ** len(inputs):,} rows"
        )
    if reason := network.snapshot().unsteady_output_reason:
        raise InvalidValueError(
            f"{reason}, so its output depends on time; take that out of the network, "
            "or in the formula give each name its tick, as in a[t-1]",
            id="time_dependent_network",
        )


def verify_truth_table_rows(
    network: Network,
    claims: Mapping[str, RowClaim],
    off: int = 0,
    engine: str = "auto",
    on_progress: ProgressCallback | None = None,
    assume: Assumption | None = None,
) -> dict[str, Verdict]:
    """Check each claim in every row, by enumeration or by proof, or else on a sample.

    Each row is held until nothing changes. `off` is the value of a false input, 0 or -1.
    """
    input_count = len(network.inputs)
    assume = assume or Assumption.from_text(None, network.inputs)
    can_enumerate = can_enumerate_all_rows(input_count)
    proofs = ProofResults()
    if input_count > _MAX_INPUTS_WITHOUT_PROOF:
        proofs = prove_row_claims(network.snapshot(), claims, off, assume, on_progress)
    unproved = {name: claim for name, claim in claims.items() if name not in proofs.counterexamples}
    blocks = generate_input_row_blocks(input_count, off, on_progress, assume)
    mismatches = _find_first_mismatches(network, unproved, blocks, engine, assume)

    suffix = assume.assumption_suffix_text
    if can_enumerate:
        full_scope = f"all {format_count(assume.row_count, 'row')}{suffix}"
    else:
        full_scope = f"all rows{suffix}" if suffix else f"all 2**{input_count} rows"
        full_scope += ", by a proof"
    verdicts = {}
    for name, claim in claims.items():
        mismatch = mismatches.get(name)
        if row := proofs.counterexamples.get(name):
            mismatch = _replay_counterexample(network, claim, row, off, engine, assume)
        if mismatch or can_enumerate or name not in unproved:
            verdicts[name] = Verdict(mismatch, True, full_scope)
        else:
            verdicts[name] = _make_sample_verdict(claim, proofs.refusals.get(name), suffix)
    return verdicts


def _make_sample_verdict(claim: RowClaim, refusal: str | None, assumption_suffix: str) -> Verdict:
    """A sample passes only a formula whose proof could not be started, as with sigmoid neurons."""
    reason = refusal or f"the proof reached its limit of {limits.MAX_PROOF_NODES:,} diagram nodes"
    scope = f"a sample of {SAMPLE_SIZE:,} rows{assumption_suffix} ({reason})"
    return Verdict(None, False, scope, is_undecided=not (refusal and isinstance(claim, LogicClaim)))


def _replay_counterexample(
    network: Network, claim: RowClaim, row: list[bool], off: int, engine: str, assume: Assumption
) -> Mismatch:
    """Evaluate a row from the prover on an engine, which must find the claim broken too."""
    bits = np.array([row])
    index = sum(bit << position for position, bit in enumerate(reversed(row)))
    block = RowBlock(index, convert_booleans_to_input_levels(bits, off), list(bits.T))
    mismatches = _find_first_mismatches(network, {"": claim}, [block], engine, assume)
    if not mismatches:
        raise StateError(
            "the network is right in a row that the prover found to be wrong; "
            "this is a bug in neurosim, so please report it with the scenario",
            id="counterexample_not_reproduced",
        )
    return mismatches[""]


def _find_first_mismatches(
    network: Network,
    claims: Mapping[str, RowClaim],
    blocks: Iterable[RowBlock],
    engine: str,
    assume: Assumption,
) -> dict[str, Mismatch]:
    """Evaluate the network on `blocks`, and return the first mismatch of each broken claim."""
    mismatches: dict[str, Mismatch] = {}
    if not claims:
        return mismatches
    inputs = network.inputs
    nodes = list(dict.fromkeys(node for claim in claims.values() for node in claim.nodes))
    probe = network.copy()
    probe.outputs = nodes or None
    midpoints = probe.snapshot().node_midpoints[probe.snapshot().outputs].tolist()
    for start, levels, bits in blocks:
        allowed = assume.is_satisfied_by(levels) if assume.text else np.ones(len(levels), bool)
        outputs = probe.evaluate(levels, engine) if nodes else levels
        on = {node: outputs[:, column] > midpoints[column] for column, node in enumerate(nodes)}
        columns = dict(zip(map(Variable, inputs), bits, strict=True))
        for name, claim in claims.items():
            if name in mismatches:
                continue
            row_cost = ITEM_OPERATIONS + len(levels) // _BIT_OPERATIONS_PER_OPERATION
            charge_work_budget(claim.operation_count * row_cost, "evaluating the expression")
            claim_outputs = [on[node] for node in claim.nodes]
            false = np.zeros(len(levels), dtype=bool)
            violations = claim.find_violations(columns, claim_outputs, false) & allowed
            if violations.any():
                index = int(violations.argmax())
                on_states = {node: bool(on[node][index]) for node in claim.nodes}
                mismatches[name] = Mismatch(
                    inputs=dict(zip(inputs, levels[index, :, np.newaxis].tolist(), strict=True)),
                    expected=not any(on_states.values()),
                    actual=float(outputs[index, nodes.index(claim.nodes[0])]) if on_states else 0,
                    row=start + index if can_enumerate_all_rows(len(inputs)) else None,
                    on_states=on_states,
                )
        if len(mismatches) == len(claims):
            break
    return mismatches


class RowBlock(NamedTuple):
    """Consecutive rows of bits."""

    start: int  # the index of its first row
    levels: Array  # rows x bits, as input levels
    columns: list[Booleans]  # the same values by column, for formulas


def can_enumerate_all_rows(width: int) -> bool:
    """Return whether every row of `width` bits can be tried."""
    return width <= limits.MAX_TRUTH_TABLE_INPUTS


def generate_input_row_blocks(
    width: int,
    off: int,
    on_progress: ProgressCallback | None = None,
    assume: Assumption | None = None,
    row_cells: int = 0,
) -> Iterator[RowBlock]:
    """Yield every row of `width` bits, or else a sample that meets `assume`, a block at a time.

    If the caller expands each row to `row_cells` values, blocks are smaller, to bound its memory.
    """
    if can_enumerate_all_rows(width):
        row_count = 2**width
        blocks = _generate_truth_table_blocks(width, off)
    else:
        row_count = SAMPLE_SIZE
        blocks = _generate_random_row_blocks(width, off, assume)
    max_rows = max(_MAX_BLOCK_CELLS // max(row_cells, 1), 1)
    for start, levels, columns in blocks:
        boundaries = {*range(0, len(levels), max_rows), len(levels)}
        if start == 0 and len(levels) > 4 * _FIRST_BLOCK_ROWS:
            boundaries.add(_FIRST_BLOCK_ROWS)
        for first, stop in pairwise(sorted(boundaries)):
            part = slice(first, stop)
            yield RowBlock(start + first, levels[part], [column[part] for column in columns])
        if on_progress:
            on_progress(start + len(levels), row_count, "rows")


def generate_random_bit_rows(rng: np.random.Generator, row_count: int, width: int) -> Booleans:
    """Draw rows of bits. The density of ones varies by row, or a wide AND would never fire."""
    charge_work_budget(_RANDOM_BIT_OPERATIONS * row_count * width, "sampling the inputs")
    return rng.random((row_count, width), np.float32) < rng.beta(0.5, 0.5, (row_count, 1))


def _generate_truth_table_blocks(width: int, off: int) -> Iterator[RowBlock]:
    """All blocks have the same low bits, so those are made once."""
    low_bits = min(width, _BLOCK_BITS)
    high_bits = width - low_bits
    block_size = 2**low_bits
    rows = make_truth_table_inputs(width, 0, block_size)
    levels = convert_booleans_to_input_levels(rows, off)
    low_columns = list(rows.T[high_bits:].copy())
    constant_columns = np.zeros(block_size, dtype=bool), np.ones(block_size, dtype=bool)
    for index, bits in enumerate(make_truth_table_inputs(high_bits)):
        levels[:, :high_bits] = convert_booleans_to_input_levels(bits, off)
        high_columns = [constant_columns[bit] for bit in bits.tolist()]
        yield RowBlock(index * block_size, levels, high_columns + low_columns)


def _generate_random_row_blocks(
    width: int, off: int, assume: Assumption | None
) -> Iterator[RowBlock]:
    rng = np.random.default_rng(0)
    block_size = max(_MAX_BLOCK_CELLS // width, _FIRST_BLOCK_ROWS)
    for start in range(0, SAMPLE_SIZE, block_size):
        rows = generate_random_bit_rows(rng, min(block_size, SAMPLE_SIZE - start), width)
        if assume:
            rows = assume.resample_violating_rows(rows, rng)
        yield RowBlock(start, convert_booleans_to_input_levels(rows, off), list(rows.T.copy()))
