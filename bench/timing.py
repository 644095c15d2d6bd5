"""Times one call of ergd, by `erg bench`, and one of OpenMM, by openmm_timer.cpp."""

import gzip
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Case, Daemon, peer_environment, run

OUTPUTS = {"energy": (), "forces": ("--forces",)}
# Above this, neither OpenMM's Reference platform nor one of its threads comes near its CPU platform on all cores.
MAX_SERIAL_ATOMS = 1000


def cores() -> int:
    return len(os.sched_getaffinity(0))


def rival_platforms(engine: str, case: Case) -> dict[str, list[str]]:
    if engine == "gpu":
        return {"CUDA": ["CUDA", "Precision=mixed", "UseBlockingSync=false"]}
    serial = {"CPU x1": ["CPU", "Threads=1"], "Reference": ["Reference"]} if case.atoms <= MAX_SERIAL_ATOMS else {}
    return {f"CPU x{cores()}": ["CPU", f"Threads={cores()}"], **serial}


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

    def time(self, daemon: Daemon, case: Case, *options: object) -> dict[str, float]:
        figures = json.loads(daemon.erg("bench", *case.files, "--json", "--seconds", self.seconds, *options))
        return {key: float(figures[key]) for key in ("p50_us", "p99_us", "per_second")}

    def openmm(self, daemon: Daemon, case: Case, *options: object) -> dict[str, Any]:
        """The timer's figures for each platform that rivals the daemon's engine; none without a peer."""
        if not self.peer:
            return {}
        daemon.await_idle()
        env = peer_environment()
        with tempfile.TemporaryDirectory() as folder:
            plain = [Path(folder) / file.stem for file in case.files]
            for packed, file in zip(case.files, plain, strict=True):
                file.write_bytes(gzip.decompress(packed.read_bytes()))
            timer = [self.peer / "openmm-timer", *options, self.peer / "lib/plugins", *plain, self.seconds]
            platforms = rival_platforms(daemon.engine, case)
            return {name: json.loads(run(*timer, *words, env=env)) for name, words in platforms.items()}
