"""Times one call of ergd, by `erg bench`, and one of OpenMM, by openmm_timer.cpp."""

import argparse
import gzip
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BenchError, Case, Daemon, peer_environment, run

OUTPUTS = {"energy": (), "forces": ("--forces",)}
# Of every native system over OpenMM's, by engine and precision.
SPEED_UPS = {("gpu", "mixed"): 3, ("gpu", "double"): 2, ("cpu", "mixed"): 3}
# Above this, neither OpenMM's Reference platform nor one of its threads comes near its CPU platform on all cores.
MAX_SERIAL_ATOMS = 1000


def cores() -> int:
    return len(os.sched_getaffinity(0))


def rival_platforms(engine: str, case: Case, precision: str) -> dict[str, list[str]]:
    if engine == "gpu":
        return {"CUDA": ["CUDA", f"Precision={precision}", "UseBlockingSync=false"]}
    if precision != "mixed":
        return {}  # Its CPU platform has no other.
    serial = {"CPU x1": ["CPU", "Threads=1"], "Reference": ["Reference"]} if case.atoms <= MAX_SERIAL_ATOMS else {}
    return {f"CPU x{cores()}": ["CPU", f"Threads={cores()}"], **serial}


def unpacked(file: Path, folder: Path) -> Path:
    """OpenMM reads no gzip."""
    if file.suffix != ".gz":
        return file
    plain = folder / f"{file.parent.name}-{file.stem}"
    plain.write_bytes(gzip.decompress(file.read_bytes()))
    return plain


def find_peer(arguments: argparse.Namespace) -> Path | None:
    peer: Path | None = None if arguments.no_peer else arguments.build / "peer"
    if peer and not peer.is_dir():
        raise BenchError(f"{peer} is missing: run `make bench-peer OPENMM=path`, or pass --no-peer")
    return peer


@dataclass(frozen=True)
class Bench:
    found: dict[str, Case]
    chosen: list[str] | None
    seconds: float
    batch: int
    peer: Path | None

    def named(self, names: Iterable[str]) -> Iterator[Case]:
        for name in names:
            if name in self.found:
                yield self.found[name]
            else:
                print(f"{name:<18}not found: give its parent folder with --reference", flush=True)

    def wants(self, name: str) -> bool:
        return not self.chosen or name in self.chosen

    def cases(self, names: Iterable[str]) -> Iterator[Case]:
        return self.named(filter(self.wants, names))

    def ergd_timer(self, daemon: Daemon, case: Case, *options: object) -> list[object]:
        settings = "--json", "--seconds", self.seconds, "--socket", daemon.socket
        return [daemon.program, "bench", *case.files, *settings, *options]

    def openmm_timers(
        self, engine: str, case: Case, folder: Path, *options: object, precision: str = "mixed"
    ) -> dict[str, list[object]]:
        """A command for each platform that rivals the engine; none without a peer. Its files may go in the folder."""
        if not self.peer:
            return {}
        files = [unpacked(file, folder) for file in case.files]
        timer = [self.peer / "openmm-timer", *options, self.peer / "lib/plugins", *files, self.seconds]
        return {name: [*timer, *words] for name, words in rival_platforms(engine, case, precision).items()}

    def time(self, daemon: Daemon, case: Case, *options: object) -> dict[str, float]:
        figures = json.loads(run(*self.ergd_timer(daemon, case, *options)))
        return {key: float(figures[key]) for key in ("p50_us", "p99_us", "per_second")}

    def openmm(self, daemon: Daemon, case: Case, *options: object, precision: str = "mixed") -> dict[str, Any]:
        """The figures of each of those platforms."""
        with tempfile.TemporaryDirectory() as folder:
            timers = self.openmm_timers(daemon.engine, case, Path(folder), *options, precision=precision)
            if timers:
                daemon.await_idle()
            return {name: json.loads(run(*timer, env=peer_environment())) for name, timer in timers.items()}
