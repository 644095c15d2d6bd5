"""What the tests of installing share: scratch folders outside the checkout, one installed tree, and the main job."""

import contextlib
import functools
import json
import math
import os
import re
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
DATA = SOURCE / "tests/data"
VERSION = (SOURCE / "protocol/erg_types.h").read_text().split('#define ERG_VERSION "')[1].split('"')[0]
SONAME = f"liberg.so.{VERSION.split('.')[0]}"

build = Path()
scratch = Path()


def stop_daemons() -> None:
    """Ends the private daemons that programs have started in the scratch space."""
    for path in scratch.glob("run-*/ergd-*/*.sock"):
        with socket.socket(socket.AF_UNIX) as peer, contextlib.suppress(OSError):
            peer.connect(str(path))
            pid, _, _ = struct.unpack("3i", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def scratch_space(built: Path) -> Iterator[None]:
    global build, scratch
    with tempfile.TemporaryDirectory(prefix="erg") as folder:
        build, scratch = built.resolve(), Path(folder).resolve()
        try:
            yield
        finally:
            stop_daemons()


def new_folder(name: str = "work") -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=scratch))


def environment(**more: str | Path) -> dict[str, str]:
    """As bare as sudo's, and with a runtime folder of its own, so that a client has to start a daemon."""
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME") or name.startswith("CCACHE_")}
    own = {"LC_ALL": "C.UTF-8", "XDG_RUNTIME_DIR": new_folder("run"), "ERG_SERVICE_DIR": scratch / "no-services"}
    return {name: str(value) for name, value in {**kept, **own, "CUDA_VISIBLE_DEVICES": "", **more}.items()}


def attempt(*command: str | Path, cwd: Path | None = None, **more: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd or scratch, env=environment(**more), input="", capture_output=True, text=True, timeout=120
    )


def run(*command: str | Path, cwd: Path | None = None, **more: str | Path) -> str:
    done = attempt(*command, cwd=cwd, **more)
    assert done.returncode == 0, f"{shlex.join(map(str, command))} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def make(*arguments: str) -> tuple[str, ...]:
    return ("make", "-s", "-C", str(SOURCE), f"BUILD={os.path.relpath(build, SOURCE)}", *arguments)


@functools.cache
def prefix() -> Path:
    """The tree that is installed for every test that only reads it."""
    run(*make("install", f"PREFIX={scratch}/prefix"))
    return scratch / "prefix"


def files_in(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}


def pkg_config(libdir: Path, *arguments: str, **more: str | Path) -> list[str]:
    return run("pkg-config", *arguments, cwd=None, PKG_CONFIG_PATH=libdir / "pkgconfig", **more).split()


def compile_main_job(flags: list[str]) -> Path:
    program = new_folder() / "main_job"
    run("cc", HERE / "main_job.c", *flags, "-o", program)
    return program


def build_with_cmake(tree: Path, *options: str) -> Path:
    folder = new_folder()
    run("cmake", "-S", HERE, "-B", folder, f"-DCMAKE_PREFIX_PATH={tree}", *options)
    run("cmake", "--build", folder, "--parallel", "2")
    return folder


def needed_by(program: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", program))


def case_files(case: str) -> list[Path]:
    folder = new_folder()
    return [Path(shutil.copy(DATA / case / name, folder)) for name in ("system.xml.gz", "frames.xyz.gz")]


def expected_energies(case: str) -> list[tuple[float, float]]:
    """OpenMM's total for each frame, with the tolerance of mixed precision."""
    expected = json.loads((DATA / case / "expected.json").read_text())
    return [
        (frame["total"], 5e-6 * sum(map(abs, frame["terms"].values())) + 1e-4 * math.sqrt(expected["atoms"]))
        for frame in expected["frames"]
    ]


class InstallTest(unittest.TestCase):
    maxDiff = None

    def tearDown(self) -> None:
        stop_daemons()

    def assert_energies(self, energies: list[float], case: str) -> None:
        for energy, (wanted, tolerance) in zip(energies, expected_energies(case), strict=True):
            self.assertAlmostEqual(energy, wanted, delta=tolerance)

    def assert_main_job(self, program: Path, **more: str | Path) -> None:
        """Nothing is on the PATH, unless `more` has one."""
        output = run(program, *case_files("ala2-obc"), cwd=None, **{"PATH": "/nowhere", **more})
        self.assert_energies([float(line) for line in output.split()], "ala2-obc")

    def assert_erg_evaluates(self, erg: Path) -> None:
        output = run(erg, "eval", *case_files("ala2-obc"), "--json", PATH="/nowhere")
        self.assert_energies([json.loads(line)["total"] for line in output.splitlines()], "ala2-obc")
