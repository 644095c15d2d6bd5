"""The section of compare.py on throughput: ergd's clients, and as many processes of OpenMM under CUDA's MPS."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import BenchError, Case, failing_alone, row, start_daemon, verdict
from timers import ready_timers
from timing import Bench

CLIENTS = 14
# Energies a second on an H100.
TARGETS = {
    "ala2-vacuum": 2_500_000,
    "ala2-obc": 2_000_000,
    "hostguest-vacuum": 1_400_000,
    "peptide-gbn2": 700_000,
    "lj-fluid": 500_000,
    "water-rf": 180_000,
    "ala2-pme": 130_000,
    "t4l-obc": 60_000,
    "dhfr-pme": 22_000,
    "dhfr-2x2x1": None,
}
BATCH_CASE, BATCH_TARGET = "ala2-vacuum", 30_000_000

CONTROL = "nvidia-cuda-mps-control"
CONTROL_LIMIT_S = 20
START_LIMIT_S = 30


def control(variables: dict[str, str], *options: str, say: str = "") -> str:
    """Its output goes to a file, since the daemon that it leaves behind could hold a pipe open."""
    with tempfile.TemporaryFile("w+") as output:
        command, env = [CONTROL, *options], os.environ | variables
        done = subprocess.run(
            command, input=say.encode(), stdout=output, stderr=output, env=env, timeout=CONTROL_LIMIT_S, check=False
        )
        output.seek(0)
        said = output.read().strip()
    if done.returncode:
        raise BenchError(f"{CONTROL} ended with status {done.returncode}: {said}")
    return said


@contextmanager
def private_mps() -> Iterator[dict[str, str]]:
    """Gives the variables by which a process joins it. No other is affected, and no setting of the device changes."""
    with tempfile.TemporaryDirectory() as pipes, tempfile.TemporaryDirectory() as logs:
        variables = {"CUDA_MPS_PIPE_DIRECTORY": pipes, "CUDA_MPS_LOG_DIRECTORY": logs}
        control(variables, "-d")
        try:
            yield variables
        finally:
            control(variables, say="quit\n")


def openmm_rate(command: list[object], variables: dict[str, str]) -> float:
    with ready_timers([command] * CLIENTS, START_LIMIT_S, **variables) as timers:
        for timer in timers:
            timer.go()
        rate = sum(float(timer.figures()["energy"]["per_second"]) for timer in timers)
        # CUDA falls back on time slices in silence.
        if not any(word.isdigit() for word in control(variables, say="get_server_list\n").split()):
            raise BenchError(f"no MPS server ran, so {rate:,.0f} a second is not its rate")
        return rate


def print_openmm(bench: Bench, cases: list[Case], ours: dict[str, float]) -> None:
    with tempfile.TemporaryDirectory() as folder, private_mps() as variables:
        commands = [bench.openmm_timers("gpu", case, Path(folder), "--hold")["CUDA"] for case in cases]
        # This fills OpenMM's cache of kernels, which every process would otherwise compile for itself.
        with ready_timers(commands, START_LIMIT_S, **variables):
            pass
        row(f"{CLIENTS} processes", "ergd", "OpenMM, MPS", "speed-up")
        for case, command in zip(cases, commands, strict=True):
            with failing_alone(case.name):
                rate, theirs = ours.get(case.name, 0), openmm_rate(command, variables)
                row(
                    case.name,
                    f"{rate:,.0f}" if rate else "-",
                    f"{theirs:,.0f}",
                    f"{rate / theirs:.1f}" if rate else "-",
                )


def print_rate(label: str, rate: float, target: int | None) -> None:
    row(label, f"{rate:,.0f}", *((f"{target:,}", verdict(rate >= target)) if target else ()))


def compare(bench: Bench, build: Path) -> None:
    """ergd has gone before MPS starts."""
    ours = {}
    with start_daemon(build, "gpu") as daemon:
        print(f"gpu-throughput: Energies a second on {daemon.device}; {bench.seconds} s a measurement")
        row(f"{CLIENTS} clients", "ergd", "target")
        cases = list(bench.cases(TARGETS))
        for case in cases:
            with failing_alone(case.name):
                ours[case.name] = bench.time(daemon, case, "--clients", CLIENTS)["per_second"]
                print_rate(case.name, ours[case.name], TARGETS[case.name])
        row("1 client", "ergd", "target")
        with failing_alone(label := f"batches of {bench.batch}"):
            rate = bench.time(daemon, bench.found[BATCH_CASE], "--batch", bench.batch)["per_second"]
            print_rate(label, rate, BATCH_TARGET)
    if bench.peer and cases:
        with failing_alone("OpenMM under MPS"):
            print_openmm(bench, cases, ours)
    print()
