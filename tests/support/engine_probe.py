"""Run a scenario on the compiled engine. The same code runs here and, as text, in a site."""

import json
from hashlib import sha256
from unittest import mock

import neurosim as ns
from neurosim.engines.compiled.wasm.loader import _WasmModule
from neurosim.engines.problem import KernelError


def run_and_describe_scenario(name, settings, engine):
    """Return, as JSON, the results of a bundled scenario and how they were computed."""
    kernel_errors = []

    def record_kernel_error(error, *arguments):
        kernel_errors.append(" ".join([type(error).__name__, *arguments]))

    with (
        mock.patch.object(KernelError, "__init__", record_kernel_error),
        mock.patch.object(_WasmModule, "call", autospec=True, side_effect=_WasmModule.call) as call,
    ):
        report = ns.load(name, settings).run(engine)
    training = report.training
    results = {
        "checks": [check.passed for check in report.checks],
        "parameters": report.network.snapshot().parameters.tolist(),
        "traces": [run.trace.array.tolist() for run in report.runs],
        "truth_table": report.truth_table and report.truth_table.values.tolist(),
        "outputs": [score.outputs.tolist() for score in (report.score, report.test_score) if score],
        "training": training and [training.outcome, training.updates, training.loss],
    }
    usage = {"engine": report.engine, "errors": kernel_errors, "wasm_call_count": call.call_count}
    data = report.setup.data
    data_digest = data and sha256(data.X.astype(float).tobytes()).hexdigest()
    return json.dumps({"results": results, "data_digest": data_digest} | usage)
