"""Proving adders, as whole runs of the command: `python -m benchmarks.proofs`."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.harness import format_target
from benchmarks.hierarchies import format_adder_check_toml, format_adder_toml

MAX_16_BIT_SECONDS = 2
_RUN_COUNT = 3


def measure_run_command_seconds(text: str, expected_output: str) -> float:
    """Return the least wall-clock time of `neurosim run` on a scenario, with Python's start."""
    durations = []
    with TemporaryDirectory() as directory:
        path = Path(directory, "adder.toml")
        path.write_text(text)
        for _ in range(_RUN_COUNT):
            start = perf_counter()
            command = [sys.executable, "-m", "neurosim", "run", str(path)]
            output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
            durations.append(perf_counter() - start)
            if expected_output not in output:
                raise AssertionError(f"expected {expected_output!r} in:\n{output}")
    return min(durations)


def main() -> None:
    print("| `neurosim run` on an adder of half adders | seconds | target |\n|---|--:|---|")
    for bit_count in 16, 32, 64, 256:
        text = format_adder_toml(bit_count) + format_adder_check_toml(bit_count)
        seconds = measure_run_command_seconds(text, "by a proof")
        target = ""
        if bit_count == 16:
            target = format_target(MAX_16_BIT_SECONDS, seconds > MAX_16_BIT_SECONDS)
        print(f"| {bit_count} bits, proved | {seconds:.2f} | {target} |", flush=True)
    text = format_adder_toml(32).replace('c = "bit19_carry"', 'c = "bit19_sum"')
    seconds = measure_run_command_seconds(text + format_adder_check_toml(32), "FAIL")
    print(f"| 32 bits, one wrong carry found | {seconds:.2f} | |")


if __name__ == "__main__":
    main()
