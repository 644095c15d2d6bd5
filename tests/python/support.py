"""Cases from tests/data, and small models whose answers have a closed form."""

import contextlib
import gzip
import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import erg

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
ENGINE = os.environ.get("ERG_TEST_ENGINE", "cpu")
COULOMB = 138.93545764438198
STRETCHED = np.array([[0.0, 0, 0], [2, 0, 0]])


def read_text(path):
    return gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()


@dataclass
class Case:
    folder: Path
    system: erg.System
    frames: erg.Frames
    expected: list

    @property
    def totals(self):
        return np.array([frame["total"] for frame in self.expected])

    @property
    def forces(self):
        return np.loadtxt(self.folder / "forces.txt.gz")

    def assert_energies(self, got, frames=slice(None)):
        """To the accuracy that docs/testing.md states."""
        sizes = np.array([sum(map(abs, [*f["terms"].values(), *f.get("named", {}).values()])) for f in self.expected])
        mixed = self.system.precision == "mixed"
        allowed = 5e-6 * sizes + 1e-4 * self.system.n_atoms**0.5 if mixed else 1e-8 * sizes + 1e-6
        allowed += 1e-5 * np.array([frame.get("correction", 0) for frame in self.expected])
        np.testing.assert_array_less(abs(got - self.totals[frames]), allowed[frames])


def case(name, **options):
    folder = DATA / name
    system = erg.System(folder / "system.xml.gz", **options)
    expected = json.loads(read_text(next(folder.glob("expected.json*"))))
    return Case(folder, system, system.read(folder / "frames.xyz.gz"), expected["frames"])


def assert_forces(got, want, precision="mixed"):
    assert np.shape(got) == np.shape(want)
    assert np.linalg.norm(got - want) <= (1e-4 if precision == "mixed" else 1e-7) * np.linalg.norm(want)


def spring():
    """Its energy is k (r - 1)^2, where k is a global parameter that starts at 3."""
    model = erg.Model(2)
    model.add_parameter("k", 3)
    model.add_custom("bond", "k*(r - 1)^2", [0, 1], name="spring")
    return erg.System(model, precision="double")


def spring_frames(count):
    """With the energies at k = 3."""
    frames = np.zeros((count, 2, 3))
    frames[:, 1, 0] = lengths = np.linspace(1.5, 3, count)
    return frames, 3 * (lengths - 1) ** 2


@dataclass
class Gas:
    """Charged Lennard-Jones atoms with no box, near the points of a lattice."""

    rows: np.ndarray
    positions: np.ndarray
    system: erg.System

    def pairs(self, positions=None):
        """The matrix of their energies, with zeros on the diagonal."""
        charge, sigma, epsilon = self.rows.T
        r = distances(self.positions if positions is None else positions) + np.diag([np.inf] * len(charge))
        x = (np.add.outer(sigma, sigma) / 2 / r) ** 6
        return 4 * np.sqrt(np.outer(epsilon, epsilon)) * x * (x - 1) + COULOMB * np.outer(charge, charge) / r

    def energy(self, positions=None, present=slice(None)):
        return self.pairs(positions)[present][:, present].sum() / 2


def distances(positions):
    return np.linalg.norm(positions[:, None] - positions, axis=2)


def gas(side=2, seed=1):
    random, count = np.random.default_rng(seed), side**3
    rows = random.uniform([-0.2, 0.25, 0.2], [0.2, 0.35, 1], (count, 3))
    positions = 0.45 * np.indices([side] * 3).reshape(3, -1).T + random.uniform(-0.04, 0.04, (count, 3))
    model = erg.Model(count)
    model.add("nonbonded", values=rows)
    return Gas(rows, np.ascontiguousarray(positions), erg.System(model, precision="double"))


@contextlib.contextmanager
def frozen(daemon):
    """No call that needs the daemon can end meanwhile."""
    daemon.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, daemon.pid, os.WSTOPPED)
    try:
        yield
    finally:
        daemon.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def ctrl_c_after(seconds):
    """Python's own handler of SIGINT, on a timer."""
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
