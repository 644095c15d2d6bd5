#!/usr/bin/env python3
"""Measures ergd and OpenMM in one run, and says which of ergd's speed targets are met."""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
OUTPUTS = {"energy": (), "forces": ("--forces",)}

# Median microseconds on an H100, for the energy and for the energy with forces.
GPU_TARGETS_US = {
    "ala2-vacuum": (6.5, 8.5),
    "ala2-obc": (8.5, 11),
    "hostguest-vacuum": (10, 14),
    "lj-fluid": (15, 23),
    "water-rf": (25, 40),
    "t4l-obc": (44, 78),
}
MAX_P99_OVER_P50 = 2
GPU_CLIENTS = 14
GPU_CLIENTS_PER_SECOND = 1.8e6
GPU_BATCH_PER_SECOND = 10e6
CPU_SPEED_UP = 2
CLIENTS_A_CORE = 4
CROWDED_SHARE = 0.7
EVAL_MS = 20
IDLE_MB = 20

SMALLEST = "ala2-vacuum"
# Above this, neither OpenMM's Reference platform nor one of its threads comes near its CPU platform on all cores.
MAX_SERIAL_ATOMS = 1000
EVAL_RUNS = 21
START_LIMIT_S = 60


class BenchError(Exception):
    pass


def run(*command: object, env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise BenchError(f"{command[0]} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def row(*cells: object) -> None:
    print(f"{cells[0]!s:<18}" + "".join(f"{cell!s:>13}" for cell in cells[1:]), flush=True)


@dataclass(frozen=True)
class Case:
    name: str
    folder: Path

    @property
    def files(self) -> tuple[Path, Path]:
        return self.folder / "system.xml.gz", self.folder / "frames.xyz.gz"

    @property
    def atoms(self) -> int:
        return int(json.loads((self.folder / "expected.json").read_text())["atoms"])


@dataclass(frozen=True)
class Daemon:
    program: Path
    socket: Path
    pid: int
    seconds: float

    def erg(self, *arguments: object) -> str:
        return run(self.program, *arguments, "--socket", self.socket)

    def bench(self, case: Case, *options: object) -> dict[str, float]:
        figures = json.loads(self.erg("bench", *case.files, "--json", "--seconds", self.seconds, *options))
        return {key: float(figures[key]) for key in ("p50_us", "p99_us", "per_second")}

    def await_idle(self) -> None:
        """Returns once it answers and is parked, and so takes nothing from another measurement."""
        deadline = time.monotonic() + START_LIMIT_S
        while time.monotonic() < deadline and not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            try:
                if json.loads(self.erg("status", "--json"))["parked"]:
                    return
            except BenchError:
                pass  # It does not listen yet.
            time.sleep(0.01)
        raise BenchError("ergd did not start, or does not park")

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@dataclass(frozen=True)
class Bench:
    build: Path
    data: list[Path]
    names: list[str]
    seconds: float
    batch: int
    peer: Path | None

    def find(self, name: str) -> Case | None:
        return next((Case(name, folder / name) for folder in self.data if (folder / name).is_dir()), None)

    def cases(self) -> Iterator[Case]:
        for name in self.names:
            if case := self.find(name):
                yield case
            else:
                print(f"{name:<18}not found: give its parent folder with --reference", flush=True)

    def smallest(self) -> Case:
        return Case(SMALLEST, self.data[0] / SMALLEST)

    @contextmanager
    def daemon(self, engine: str) -> Iterator[Daemon]:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
            socket = Path(folder) / "ergd.sock"
            command = [str(self.build / "bin/ergd"), "--engine", engine, "--socket", str(socket)]
            with subprocess.Popen(command, stdout=log, stderr=log) as process:
                try:
                    daemon = Daemon(self.build / "bin/erg", socket, process.pid, self.seconds)
                    daemon.await_idle()
                    yield daemon
                except BenchError as error:
                    log.seek(0)
                    raise BenchError(f"{error}\nergd wrote:\n{log.read()}") from None
                finally:
                    process.terminate()

    def openmm(self, daemon: Daemon, case: Case, platforms: dict[str, list[str]]) -> dict[str, Any]:
        """The timer's figures for each platform; none without a peer."""
        if not self.peer:
            return {}
        daemon.await_idle()
        toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
        paths = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(toolkit)])
        env = {**os.environ, "LD_LIBRARY_PATH": ":".join(paths)}
        with tempfile.TemporaryDirectory() as folder:
            plain = [Path(folder) / file.stem for file in case.files]
            for packed, file in zip(case.files, plain, strict=True):
                file.write_bytes(gzip.decompress(packed.read_bytes()))
            timer = [self.peer / "openmm-timer", self.peer / "lib/plugins", *plain, self.seconds]
            return {name: json.loads(run(*timer, *words, env=env)) for name, words in platforms.items()}


def cores() -> int:
    return len(os.sched_getaffinity(0))


def gpu_latency(bench: Bench, daemon: Daemon) -> None:
    """One blocking call from another process, in microseconds"""
    row(
        "case", "output", "OpenMM p50", "OpenMM p99", "ergd p50", "ergd p99", "speed-up", "target p50", "", "p99<=2 p50"
    )
    for case in bench.cases():
        peer = bench.openmm(daemon, case, {"CUDA": ["CUDA", "Precision=mixed", "UseBlockingSync=false"]})
        for (output, options), target in zip(OUTPUTS.items(), GPU_TARGETS_US[case.name], strict=True):
            ours = daemon.bench(case, *options)
            p50, p99 = ours["p50_us"], ours["p99_us"]
            theirs, speed_up = ["-", "-"], "-"
            if peer:
                theirs = [f"{peer['CUDA'][output][key]:.1f}" for key in ("p50_us", "p99_us")]
                speed_up = f"{peer['CUDA'][output]['p50_us'] / p50:.1f}"
            verdicts = verdict(p50 <= target), verdict(p99 <= MAX_P99_OVER_P50 * p50)
            row(case.name, output, *theirs, f"{p50:.2f}", f"{p99:.2f}", speed_up, target, *verdicts)


def gpu_throughput(bench: Bench, daemon: Daemon) -> None:
    """Energies of ala2-vacuum a second"""
    row("load", "ergd", "target")
    for label, options, target in (
        (f"{GPU_CLIENTS} clients", ("--clients", GPU_CLIENTS), GPU_CLIENTS_PER_SECOND),
        (f"batches of {bench.batch}", ("--batch", bench.batch), GPU_BATCH_PER_SECOND),
    ):
        rate = daemon.bench(bench.smallest(), *options)["per_second"]
        row(label, f"{rate:,.0f}", f"{target:,.0f}", verdict(rate >= target))


def cpu_latency(bench: Bench, daemon: Daemon) -> None:
    """One blocking call in microseconds, against OpenMM's fastest choice of platform and threads on the same cores"""
    row("case", "output", "platform", "OpenMM p50", "ergd p50", "ergd p99", "speed-up", f"target {CPU_SPEED_UP}")
    for case in bench.cases():
        platforms = {f"CPU x{cores()}": ["CPU", f"Threads={cores()}"]}
        if case.atoms <= MAX_SERIAL_ATOMS:
            platforms |= {"CPU x1": ["CPU", "Threads=1"], "Reference": ["Reference"]}
        peer = bench.openmm(daemon, case, platforms)
        for output, options in OUTPUTS.items():
            ours = daemon.bench(case, *options)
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
    for case in bench.cases():
        rates = [daemon.bench(case, "--clients", count)["per_second"] for count in counts]
        kept = rates[-1] / max(rates[:-1])
        row(case.name, *(f"{rate:,.0f}" for rate in rates), f"{kept:.0%}", verdict(kept >= CROWDED_SHARE))


def eval_time(bench: Bench, daemon: Daemon) -> None:
    """The whole of `erg eval` on a daemon that is running but parked, in milliseconds"""
    times = []
    for _ in range(EVAL_RUNS):
        daemon.await_idle()
        start = time.perf_counter()
        daemon.erg("eval", *bench.smallest().files)
        times.append(1e3 * (time.perf_counter() - start))
    median = statistics.median(times)
    row("case", "median", "slowest", "target")
    row(SMALLEST, f"{median:.1f}", f"{max(times):.1f}", EVAL_MS, verdict(median < EVAL_MS))


def idle_memory(bench: Bench, daemon: Daemon) -> None:
    """Resident megabytes of an idle daemon that has served requests"""
    daemon.erg("eval", *bench.smallest().files)
    daemon.await_idle()
    resident = daemon.resident_mb()
    row("engine", "resident", "target")
    row("cpu", f"{resident:.1f}", IDLE_MB, verdict(resident < IDLE_MB))


# Each name starts with its engine.
SECTIONS: dict[str, Callable[[Bench, Daemon], None]] = {
    "gpu-latency": gpu_latency,
    "gpu-throughput": gpu_throughput,
    "gpu-eval": eval_time,
    "cpu-latency": cpu_latency,
    "cpu-crowd": cpu_crowd,
    "cpu-eval": eval_time,
    "cpu-memory": idle_memory,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; or gpu or cpu (default: all that this host can run)")
    add("--case", action="append", choices=list(GPU_TARGETS_US), help="only this case; may be repeated")
    add("--seconds", type=float, default=0.4, help="for each measurement (default: %(default)s)")
    add("--no-peer", action="store_true", help="leave OpenMM out")
    add("--cores", type=int, help="use only so many cores, for both programs")
    add("--batch", type=int, default=16384, help="frames a call in gpu-throughput (default: %(default)s)")
    add("--reference", type=Path, default=os.environ.get("ERG_REFERENCE"), help="a folder of further cases")
    add("--build", type=Path, default=ROOT if (ROOT / "bin").is_dir() else ROOT / "build", help="holds bin/ and peer/")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - {*SECTIONS, "gpu", "cpu"}:
        parser.error(f"there is no section {min(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    peer = None if arguments.no_peer else arguments.build / "peer"
    if peer and not peer.is_dir():
        raise BenchError(f"{peer} is missing: run `make bench-peer OPENMM=path`, or pass --no-peer")
    data = [ROOT / "tests/data", *filter(None, [arguments.reference])]
    names = arguments.case or list(GPU_TARGETS_US)
    bench = Bench(arguments.build, data, names, arguments.seconds, arguments.batch, peer)
    wanted = tuple(arguments.sections or (["gpu", "cpu"] if Path("/dev/nvidiactl").exists() else ["cpu"]))
    for engine in "gpu", "cpu":
        if sections := [name for name in SECTIONS if name.startswith(engine) and name.startswith(wanted)]:
            with bench.daemon(engine) as daemon:
                device = json.loads(daemon.erg("status", "--json"))["device"]
                print(f"{device}; {cores()} cores; mixed precision; {bench.seconds} s a measurement")
                for name in sections:
                    print(f"\n{name}: {SECTIONS[name].__doc__}")
                    SECTIONS[name](bench, daemon)
                print()


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"compare.py: {error}")
