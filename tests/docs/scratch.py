"""Where examples run: folders that look like the top of the source, and one daemon for all."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from pages import SOURCE

# The files that the examples suppose a user to have, and what in tests/data stands for each.
STAND_INS = {
    "complex.prmtop": "ala2-pme/system.prmtop.gz",
    "run.nc": "ala2-pme/frames.xyz.gz",
    "dry.prmtop": "hostguest-vacuum/system.prmtop.gz",
    "dry.nc": "hostguest-vacuum/frames.xyz.gz",
    "protein.prmtop": "peptide-gbn2/system.prmtop.gz",
    "protein.nc": "peptide-gbn2/frames.xyz.gz",
    "alchemical.xml": "custom/factory-pme-exact/system.xml.gz",
    "run.dcd": "custom/factory-pme-exact/frames.xyz.gz",
    "ligand.prmtop": "ala2-vacuum/system.prmtop.gz",
    "poses.pdb": "formats/ala2-vacuum/openmm.pdb",
    "water.prmtop": "octahedron-pme/system.prmtop.gz",
    "water.rst7": "octahedron-pme/frame0.rst7.gz",
    "system.xml": "ala2-vacuum/system.xml.gz",
    "system.pdb": "formats/ala2-vacuum/openmm.pdb",
}
SECONDS_FOR_A_BLOCK = 60


def furnish(folder: Path, build: Path) -> None:
    (folder / "tests").mkdir(parents=True)
    (folder / "tests/data").symlink_to(SOURCE / "tests/data")
    (folder / "build").symlink_to(build)
    for name, path in STAND_INS.items():
        (folder / name).symlink_to(SOURCE / "tests/data" / path)
    (folder / "lambdas.json").write_text('[{"lambda_electrostatics": 1}, {"lambda_electrostatics": 0.5}]')


def shell(script: str, folder: Path) -> str:
    """The standard output. Any command that fails is an error, and nothing that it starts outlives it."""
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, start_new_session=True
        )
        try:
            status = process.wait(SECONDS_FOR_A_BLOCK)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out.seek(0)
        errors.seek(0)
        assert status == 0, f"exit status {status}: {errors.read()}"
        return out.read()


@contextlib.contextmanager
def workplace(build: Path) -> Iterator[Path]:
    """A folder, with the environment set so that no example meets the host's daemons."""
    with tempfile.TemporaryDirectory() as name:
        socket = Path(name) / "ergd.sock"
        os.environ.update(ERG_SOCKET=str(socket), XDG_RUNTIME_DIR=name, ERG_SERVICE_DIR=name)
        os.environ["PATH"] = os.pathsep.join([str(build / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        with subprocess.Popen(["ergd", "--engine", os.environ.get("ERG_TEST_ENGINE", "cpu")]) as daemon:
            try:
                while not socket.exists():
                    assert daemon.poll() is None, "ergd did not start"
                    time.sleep(0.01)
                yield Path(name)
            finally:
                daemon.terminate()
