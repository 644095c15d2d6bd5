"""One daemon serves every test, on the engine in $ERG_TEST_ENGINE. No test meets the host's daemons."""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import DATA, ENGINE, case

import erg


@pytest.fixture(scope="session", autouse=True)
def daemon():
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/ergd.sock"
        os.environ.update(ERG_SOCKET=socket, XDG_RUNTIME_DIR=folder, ERG_SERVICE_DIR=folder)
        os.environ.pop("ERG_TIMEOUT", None)
        command = [Path(erg.__file__).with_name("ergd"), "--engine", ENGINE, "--socket", socket]
        with subprocess.Popen(command, preexec_fn=die_with_parent) as process:
            try:
                while process.poll() is None and not answers():
                    time.sleep(0.01)
                assert process.poll() is None, "ergd did not start"
                yield process
            finally:
                process.terminate()
        assert process.returncode == 0


def die_with_parent():
    pr_set_pdeathsig = 1
    ctypes.CDLL(None).prctl(pr_set_pdeathsig, signal.SIGKILL)


def answers():
    try:
        return erg.Client().engine == ENGINE
    except erg.DaemonError:
        return False


@pytest.fixture
def peptide():
    """Alanine dipeptide in implicit solvent, with its frames and OpenMM's answers."""
    return case("ala2-obc")


@pytest.fixture
def named():
    """Alanine dipeptide in vacuum from its prmtop, which has names, and its positions."""
    system = erg.System(DATA / "ala2-vacuum/system.prmtop.gz", precision="double")
    return system, system.read(DATA / "ala2-vacuum/frame0.rst7.gz").positions[0]
