"""real_ipi.py BUILD: runs erg ipi under real i-PI, and checks what i-PI saw against OpenMM and its conserved quantity.

It needs bench/ on $PYTHONPATH, and ends with the line "N passed, M failed".
"""

import gzip
import os
import socket
import sys
import tempfile
import traceback
import xml.etree.ElementTree as ET
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from harness import ROOT, BenchError, Case, Daemon, start_daemon
from ipi_runs import example_input, part, simulate

BOHR, HARTREE = 0.0529177210903, 2625.4996394799  # CODATA 2018, in nm and kJ/mol
STRAIN = 1e-5
MOLECULE, FLUID = (Case(name, ROOT / "tests/data" / name) for name in ("ala2-vacuum", "lj-mixture-switched"))


class Reference:
    def __init__(self, case: Case) -> None:
        system = openmm.XmlSerializer.deserialize(gzip.decompress(case.files[0].read_bytes()).decode())
        platform = openmm.Platform.getPlatformByName("Reference")
        self.context = openmm.Context(system, openmm.VerletIntegrator(1), platform)

    def evaluate(self, positions: Any, box: Any) -> tuple[float, Any]:
        self.context.setPeriodicBoxVectors(*box)
        self.context.setPositions(positions)
        state = self.context.getState(getEnergy=True, getForces=True)
        return state.getPotentialEnergy()._value, state.getForces(asNumpy=True)._value

    def virial(self, positions: Any, box: Any) -> Any:
        """As i-PI lists it: xx, yy, zz, xy, xz, yz."""
        slopes = []
        for to, by in [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]:
            strain = np.zeros((3, 3))
            strain[by, to] = STRAIN
            low, high = (self.evaluate(positions + positions @ s, box + box @ s)[0] for s in (-strain, strain))
            slopes.append((low - high) / (2 * STRAIN))
        return np.array(slopes)


def record_every_step(tree: ET.Element, properties: str, steps: int) -> None:
    """All in i-PI's atomic units. The last step's state and forces go to files."""
    part(tree, "output").extend(
        ET.fromstring(f"""<output>
            <properties filename="all" stride="1">[ {properties} ]</properties>
            <trajectory filename="forces" stride="{steps}">forces</trajectory></output>""")
    )


def last_state(folder: Path, atoms: int) -> tuple[Any, Any]:
    """Each bead's positions, and the box's vectors as rows, in nm."""
    system = part(ET.parse(folder / "RESTART").getroot(), "system")
    beads, cell = (np.array(system.findtext(k, "").strip()[1:-1].split(","), float) for k in ("beads/q", "cell"))
    return beads.reshape(-1, atoms, 3) * BOHR, cell.reshape(3, 3).T * BOHR


def assert_conserved(conserved: Any, potential: Any, share: float) -> None:
    print(f"  conserved to {np.ptp(conserved):.3g} kJ/mol, while the potential spans {np.ptp(potential):.3g}")
    assert np.ptp(conserved) < share * np.ptp(potential)


def the_example_has_openmms_energies_and_forces_on_every_bead(daemon: Daemon, folder: Path) -> None:
    beads, steps = 16, 100
    tree = example_input(MOLECULE, folder, beads, steps, "shm", beads)
    record_every_step(tree, "conserved, potential, bead_potentials", steps)
    summary = simulate(daemon, MOLECULE, folder, tree)
    assert summary["structures"] > beads * steps > 4 * summary["requests"]
    table, reference = np.loadtxt(folder / "pimd.all") * HARTREE, Reference(MOLECULE)
    positions, box = last_state(folder, MOLECULE.atoms)
    assert len(positions) == beads
    for bead in range(beads):
        energy, forces = reference.evaluate(positions[bead], box)
        lines = (folder / f"pimd.forces_{bead:02}.xyz").read_text().splitlines()[-MOLECULE.atoms :]
        got = np.loadtxt(lines, usecols=(1, 2, 3)) * HARTREE / BOHR
        assert abs(table[-1, 2 + bead] - energy) < 5e-3
        assert np.linalg.norm(got - forces) < 1e-4 * np.linalg.norm(forces)
    assert_conserved(table[:, 0], table[:, 1], 0.03)


def a_flexible_cell_over_tcp_has_openmms_virial(daemon: Daemon, folder: Path) -> None:
    beads, steps = 3, 150
    tree = example_input(FLUID, folder, beads, steps, "inet", 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        ET.SubElement(part(tree, "ffsocket"), "port").text = str(free.getsockname()[1])
    part(tree, "system/ensemble").append(ET.fromstring("<pressure units='bar'>300</pressure>"))
    dynamics = part(tree, "system/motion/dynamics")
    dynamics.set("mode", "npt")
    dynamics.append(ET.fromstring("<barostat mode='flexible'><tau units='femtosecond'>500</tau></barostat>"))
    part(dynamics, "timestep").text = "2"
    record_every_step(tree, "conserved, potential, volume, virial_md", steps)
    simulate(daemon, FLUID, folder, tree, "--precision=double")
    table, reference = np.loadtxt(folder / "pimd.all"), Reference(FLUID)
    positions, box = last_state(folder, FLUID.atoms)
    assert abs(box[np.tril_indices(3, -1)]).min() > 1e-4 and np.ptp(table[:, 2]) > 0.02 * table[0, 2]
    want = np.sum([reference.virial(bead, box) for bead in positions], axis=0)
    got = table[-1, 3:] * table[-1, 2] * HARTREE
    print(f"  the virial is within {abs(got - want).max():.2g} kJ/mol, and its elements reach {abs(want).max():.4g}")
    assert abs(got - want).max() < 1e-5 * abs(want).max()
    assert_conserved(table[:, 0] * HARTREE, table[:, 1] * HARTREE, 0.02)


def one_bead_at_a_time_gives_the_batchs_run(daemon: Daemon, folder: Path) -> None:
    tables = []
    for batch, consolidates in [(1, "false"), (4, "true")]:
        (inner := folder / str(batch)).mkdir()
        tree = example_input(MOLECULE, inner, 4, 20, "unix", batch)
        ET.SubElement(part(tree, "ffsocket"), "consolidate_messages").text = consolidates
        simulate(daemon, MOLECULE, inner, tree)
        tables.append(np.loadtxt(inner / "pimd.out"))
    assert tables[0].shape == (3, 6) and (tables[0] == tables[1]).all()


def a_wrong_system_ends_both_programs(daemon: Daemon, folder: Path) -> None:
    try:
        simulate(daemon, FLUID, folder, example_input(MOLECULE, folder, 2, 5, "unix", 2))
    except BenchError as error:
        assert "i-PI has 22 atoms and the system has 125" in str(error)
    else:
        raise AssertionError("the run went on")


def fails(check: Callable[[Daemon, Path], None], daemon: Daemon) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(daemon, Path(folder))
        except Exception:
            print(f"FAILED {check.__name__}\n{traceback.format_exc()}")
            return True
    print(f"ok     {check.__name__}")
    return False


def main() -> int:
    checks = [
        the_example_has_openmms_energies_and_forces_on_every_bead,
        a_flexible_cell_over_tcp_has_openmms_virial,
        one_bead_at_a_time_gives_the_batchs_run,
        a_wrong_system_ends_both_programs,
    ]
    engine = os.environ.get("ERG_TEST_ENGINE", "cpu")
    # At once, since i-PI spends much of a short run asleep.
    with start_daemon(Path(sys.argv[1]).resolve(), engine) as daemon, ThreadPoolExecutor() as pool:
        failed = sum(pool.map(lambda check: fails(check, daemon), checks))
    print(f"{len(checks) - failed} passed, {failed} failed")
    return failed


if __name__ == "__main__":
    sys.exit(main())
