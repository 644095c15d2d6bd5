"""What the scripts in this folder share: cases, and daemons of their own."""

import argparse
import gzip
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
START_LIMIT_S = 60


class BenchError(Exception):
    pass


def run(*command: object, env: dict[str, str] | None = None) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        raise BenchError(f"{command[0]} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def peer_environment() -> dict[str, str]:
    """OpenMM's CUDA platform needs the host's toolkit."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64"
    paths = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(toolkit)])
    return {**os.environ, "LD_LIBRARY_PATH": ":".join(paths)}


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

    @cached_property
    def expected(self) -> Any:
        return json.loads((self.folder / "expected.json").read_text())

    @property
    def atoms(self) -> int:
        return int(self.expected["atoms"])

    def first_frame(self) -> tuple[list[float], list[tuple[float, ...]]]:
        """The nine numbers of its box, or none, and its positions, all in angstroms."""
        _, title, *lines = gzip.decompress(self.files[1].read_bytes()).decode().splitlines()[: self.atoms + 2]
        box = [float(word) for found in re.findall(r'Lattice="([^"]*)', title) for word in found.split()]
        return box, [tuple(float(word) for word in line.split()[1:4]) for line in lines]


@dataclass(frozen=True)
class Daemon:
    program: Path
    socket: Path
    pid: int
    engine: str

    def erg(self, *arguments: object) -> str:
        return run(self.program, *arguments, "--socket", self.socket)

    @property
    def device(self) -> str:
        return str(json.loads(self.erg("status", "--json"))["device"])

    @property
    def lives(self) -> bool:
        return not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def await_idle(self) -> None:
        """Returns once it answers and is parked, and so takes nothing from another measurement."""
        deadline = time.monotonic() + START_LIMIT_S
        while time.monotonic() < deadline and self.lives:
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


@contextmanager
def start_daemon(build: Path, engine: str, **settings: object) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        socket, config = Path(folder) / "ergd.sock", Path(folder) / "ergd.json"
        config.write_text(json.dumps(settings))
        command = [str(build / "bin/ergd"), "--config", str(config), "--engine", engine, "--socket", str(socket)]
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            try:
                daemon = Daemon(build / "bin/erg", socket, process.pid, engine)
                daemon.await_idle()
                yield daemon
            except BenchError as error:
                log.seek(0)
                raise BenchError(f"{error}\nergd wrote:\n{log.read()}") from None
            finally:
                process.terminate()


def add_folder_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--reference", type=Path, action="append", help="a folder of further cases; may be repeated")
    add("--build", type=Path, default=ROOT if (ROOT / "bin").is_dir() else ROOT / "build", help="holds bin/ and peer/")


def find_cases(arguments: argparse.Namespace) -> dict[str, Case]:
    """By name, from tests/data and the further folders. Of two with one name, the first counts."""
    further = arguments.reference or map(Path, filter(None, [os.environ.get("ERG_REFERENCE")]))
    folders = [file.parent for data in (ROOT / "tests/data", *further) for file in data.glob("*/expected.json")]
    return {folder.name: Case(folder.name, folder) for folder in reversed(folders)}


@contextmanager
def failing_alone(label: str) -> Iterator[None]:
    """An error becomes a line of the table, and the script goes on."""
    try:
        yield
    except Exception as error:
        print(f"{label:<17} FAILED: {error}", flush=True)


def leave(number: int, _: object) -> None:
    """As an exception, so that what was started is stopped. A second signal must not cut that short."""
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def run_script(main: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, leave)
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
