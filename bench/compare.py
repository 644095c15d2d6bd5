#!/usr/bin/env python3
"""Measures ergd and OpenMM in one run, and says which of ergd's speed targets are met."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import custom
import throughput
from harness import (
    Case,
    Daemon,
    add_folder_options,
    failing_alone,
    find_cases,
    row,
    run,
    run_script,
    start_daemon,
    verdict,
)
from timing import OUTPUTS, SPEED_UPS, Bench, cores, find_peer

# Median microseconds on an H100 in mixed precision, for the energy and for the energy with forces.
GPU_TARGETS_US = {
    "ala2-vacuum": (5, 6),
    "ala2-obc": (6, 8),
    "hostguest-vacuum": (7, 9),
    "peptide-gbn2": (10, 14),
    "lj-fluid": (10, 15),
    "water-rf": (18, 28),
    "ala2-pme": (22, 36),
    "t4l-obc": (32, 58),
    "dhfr-pme": (75, 115),
    "dhfr-2x2x1": (280, 430),
}
MAX_P99_OVER_P50 = 1.5
CPU_SPEED_UP = SPEED_UPS["cpu", "mixed"]
CLIENTS_A_CORE = 4
CROWDED_SHARE = 0.7
EVAL_MS = {"ala2-vacuum": 20, "dhfr-pme": 250}
FAR_EXTRA = 0.15
TEN_TIMES_THE_ATOMS = ("dhfr-pme", "dhfr-5x2x1")
MAX_TIME_RATIO = 12
DEVICE_BYTES_AN_ATOM = 2000
IDLE_MB = 20

SMALLEST = "ala2-vacuum"
MAX_CROWDED_ATOMS = 3000
EVAL_RUNS = 9
HOLD_S = 1.0  # long enough for nvidia-smi to see an open handle


def gpu_rows(bench: Bench, daemon: Daemon, case: Case, precision: str) -> None:
    peer = {}
    with failing_alone(case.name):
        peer = bench.openmm(daemon, case, precision=precision)
    for (output, options), target in zip(OUTPUTS.items(), GPU_TARGETS_US[case.name], strict=True):
        ours = bench.time(daemon, case, "--precision", precision, *options)
        p50, p99 = ours["p50_us"], ours["p99_us"]
        theirs, speed_up, fast_enough = ["-", "-"], "-", "-"
        if peer:
            theirs = [f"{peer['CUDA'][output][key]:.1f}" for key in ("p50_us", "p99_us")]
            ratio = peer["CUDA"][output]["p50_us"] / p50
            speed_up, fast_enough = f"{ratio:.1f}", verdict(ratio >= SPEED_UPS["gpu", precision])
        median = (target, verdict(p50 <= target)) if precision == "mixed" else ("-", "-")
        tail = verdict(p99 <= MAX_P99_OVER_P50 * p50)
        row(case.name, output, *theirs, f"{p50:.2f}", f"{p99:.2f}", speed_up, *median, tail, fast_enough)


def gpu_latency(bench: Bench, daemon: Daemon, precision: str = "mixed") -> None:
    """One blocking call from another process, in microseconds"""
    targets = "target p50", "", f"p99<={MAX_P99_OVER_P50} p50", f"speed-up {SPEED_UPS['gpu', precision]}"
    row("case", "output", "OpenMM p50", "OpenMM p99", "ergd p50", "ergd p99", "speed-up", *targets)
    for case in bench.cases(GPU_TARGETS_US):
        with failing_alone(case.name):
            gpu_rows(bench, daemon, case, precision)


def gpu_double(bench: Bench, daemon: Daemon) -> None:
    """One blocking call with both programs in double precision, in microseconds"""
    gpu_latency(bench, daemon, "double")


def cpu_latency(bench: Bench, daemon: Daemon) -> None:
    """One blocking call in microseconds, against OpenMM's fastest choice of platform and threads on the same cores"""
    row("case", "output", "platform", "OpenMM p50", "ergd p50", "ergd p99", "speed-up", f"target {CPU_SPEED_UP}")
    for case in bench.cases(GPU_TARGETS_US):
        peer = bench.openmm(daemon, case)
        for output, options in OUTPUTS.items():
            ours = bench.time(daemon, case, *options)
            times = f"{ours['p50_us']:.2f}", f"{ours['p99_us']:.2f}"
            if not peer:
                row(case.name, output, "-", "-", *times, "-", "-")
                continue
            best, platform = min((figures[output]["p50_us"], name) for name, figures in peer.items())
            ratio = best / ours["p50_us"]
            row(case.name, output, platform, f"{best:.1f}", *times, f"{ratio:.1f}", verdict(ratio >= CPU_SPEED_UP))


def cpu_crowd(bench: Bench, daemon: Daemon) -> None:
    """Energies a second as clients crowd the cores, and the share kept of the better of the two lighter loads"""
    counts = 1, cores(), CLIENTS_A_CORE * cores()
    row("clients", *counts, "kept", f"target {CROWDED_SHARE:.0%}")
    for case in (case for case in bench.cases(GPU_TARGETS_US) if case.atoms <= MAX_CROWDED_ATOMS):
        rates = [bench.time(daemon, case, "--clients", count)["per_second"] for count in counts]
        kept = rates[-1] / max(rates[:-1])
        row(case.name, *(f"{rate:,.0f}" for rate in rates), f"{kept:.0%}", verdict(kept >= CROWDED_SHARE))


def far_frames(bench: Bench, daemon: Daemon) -> None:
    """Median microseconds on one frame with noise, and on unrelated frames"""
    row("case", "output", "near", "far", "extra", f"target {FAR_EXTRA:.0%}")
    for case in bench.cases(GPU_TARGETS_US):
        for output, options in OUTPUTS.items():
            near, far = (bench.time(daemon, case, *options, *more)["p50_us"] for more in ((), ("--far",)))
            extra = far / near - 1
            row(case.name, output, f"{near:.2f}", f"{far:.2f}", f"{extra:+.1%}", verdict(extra <= FAR_EXTRA))


def scaling(bench: Bench, daemon: Daemon) -> None:
    """Median microseconds for one system, and for ten times its atoms"""
    cases = list(bench.named(TEN_TIMES_THE_ATOMS))
    if len(cases) < len(TEN_TIMES_THE_ATOMS):
        return
    row("output", *(case.name for case in cases), "ratio", f"target {MAX_TIME_RATIO}")
    for output, options in OUTPUTS.items():
        one, ten = (bench.time(daemon, case, *options)["p50_us"] for case in cases)
        row(output, f"{one:.1f}", f"{ten:.1f}", f"{ten / one:.1f}", verdict(ten <= MAX_TIME_RATIO * one))


def device_bytes_in_use() -> int:
    mebibytes = run("nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits")
    return sum(map(int, mebibytes.split())) << 20


def device_memory(bench: Bench, daemon: Daemon) -> None:
    """What a model and one open handle add to the memory that nvidia-smi shows in use"""
    daemon.erg("eval", *bench.found[SMALLEST].files)
    row("case", "atoms", "MB", "bytes/atom", f"target {DEVICE_BYTES_AN_ATOM}")
    before = device_bytes_in_use()
    for case in bench.named(TEN_TIMES_THE_ATOMS):
        added = 0
        with ThreadPoolExecutor() as pool:
            holder = pool.submit(daemon.erg, "bench", *case.files, "--forces", "--seconds", HOLD_S)
            while not holder.done():
                added = max(added, device_bytes_in_use() - before)
            holder.result()
        each = added / case.atoms
        row(case.name, case.atoms, f"{added / 1e6:.0f}", f"{each:.0f}", verdict(each < DEVICE_BYTES_AN_ATOM))


def time_eval_ms(daemon: Daemon, case: Case) -> float:
    daemon.await_idle()
    start = time.perf_counter()
    daemon.erg("eval", *case.files)
    return 1e3 * (time.perf_counter() - start)


def eval_time(bench: Bench, daemon: Daemon) -> None:
    """The whole of `erg eval`, from files to energies, on a daemon that is running but parked, in milliseconds"""
    row("case", "median", "slowest", "target")
    for case in bench.cases(EVAL_MS):
        times = [time_eval_ms(daemon, case) for _ in range(EVAL_RUNS)]
        median, target = statistics.median(times), EVAL_MS[case.name]
        row(case.name, f"{median:.1f}", f"{max(times):.1f}", target, verdict(median < target))


def idle_memory(bench: Bench, daemon: Daemon) -> None:
    """Resident megabytes of an idle daemon that has served requests"""
    daemon.erg("eval", *bench.found[SMALLEST].files)
    daemon.await_idle()
    resident = daemon.resident_mb()
    row("engine", "resident", "target")
    row("cpu", f"{resident:.1f}", IDLE_MB, verdict(resident < IDLE_MB))


# Each name starts with its engine. Memory comes first, before a large case leaves the daemon a model or spare room.
SECTIONS: dict[str, Callable[[Bench, Daemon], None]] = {
    "gpu-memory": device_memory,
    "gpu-latency": gpu_latency,
    "gpu-double": gpu_double,
    "gpu-far": far_frames,
    "gpu-scaling": scaling,
    "gpu-eval": eval_time,
    "gpu-custom": custom.latency,
    "gpu-states": custom.states,
    "cpu-memory": idle_memory,
    "cpu-latency": cpu_latency,
    "cpu-far": far_frames,
    "cpu-scaling": scaling,
    "cpu-crowd": cpu_crowd,
    "cpu-eval": eval_time,
    "cpu-custom": custom.latency,
    "cpu-states": custom.states,
}
THROUGHPUT = "gpu-throughput"  # It comes after the GPU's other sections, since it must stop its daemon.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "sections", nargs="*", help=f"of {', '.join(SECTIONS)}, {THROUGHPUT}; or gpu or cpu (default: all that can run)"
    )
    add("--case", action="append", choices=[*GPU_TARGETS_US, *custom.CASES], help="only this case; may be repeated")
    add("--seconds", type=float, default=0.4, help="for each measurement (default: %(default)s)")
    add("--no-peer", action="store_true", help="leave OpenMM out")
    add("--cores", type=int, help="use only so many cores, for both programs")
    add("--batch", type=int, default=16384, help="frames a call in gpu-throughput (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - {*SECTIONS, THROUGHPUT, "gpu", "cpu"}:
        parser.error(f"there is no section {min(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    bench = Bench(find_cases(arguments), arguments.case, arguments.seconds, arguments.batch, find_peer(arguments))
    wanted = tuple(arguments.sections or (["gpu", "cpu"] if Path("/dev/nvidiactl").exists() else ["cpu"]))
    for engine in "gpu", "cpu":
        if sections := [name for name in SECTIONS if name.startswith(engine) and name.startswith(wanted)]:
            with start_daemon(arguments.build, engine) as daemon:
                print(f"{daemon.device}; {cores()} cores; mixed precision; {bench.seconds} s a measurement")
                for name in sections:
                    print(f"\n{name}: {SECTIONS[name].__doc__}")
                    SECTIONS[name](bench, daemon)
                print()
        if engine == "gpu" and THROUGHPUT.startswith(wanted):
            throughput.compare(bench, arguments.build)


if __name__ == "__main__":
    run_script(main)
