"""The examples, and every block of Python in the manual."""

import re
import runpy
import sys

import numpy as np
import pytest
from support import DATA, ROOT, read_text

import erg

EXAMPLES = ROOT / "client/examples"
OPTIONAL = {"ase", "openmm", "pymbar"}
PAGES = {"README.md", *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))}
ONE_SCRIPT = "docs/from-openmm.md"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
BLOCKS = {
    f"{page}:{text.count(chr(10), 0, block.start()) + 1}": block[1]
    for page in PAGES - {ONE_SCRIPT, "docs/protocol.md"}  # `make test-docs` runs the last
    for text in [(ROOT / page).read_text()]
    for block in BLOCK.finditer(text)
}
BLOCKS[ONE_SCRIPT] = "".join(BLOCK.findall((ROOT / ONE_SCRIPT).read_text()))


@pytest.mark.parametrize("place", sorted(BLOCKS))
def test_the_manual(place, monkeypatch, capsys):
    """Each block stands alone. A comment after print() has the start of what it prints."""
    for name in OPTIONAL & set(re.findall(r"^(?:import|from) (?:erg\.)?(\w+)", BLOCKS[place], re.M)):
        pytest.importorskip(name)
    monkeypatch.chdir(ROOT)
    exec(compile(BLOCKS[place], place, "exec"), {"__name__": "__main__"})
    printed = capsys.readouterr().out.splitlines()
    assert printed
    for promised in re.findall(r"^ *print\(.*  # (.*?)(?: ?…)?$", BLOCKS[place], re.M):
        assert any(line.startswith(promised) for line in printed), (promised, printed)


def test_the_free_energy_is_that_of_the_integral(capsys):
    pytest.importorskip("pymbar")
    runpy.run_path(EXAMPLES / "free_energy.py", run_name="__main__")
    estimate, error, exact = map(float, re.findall(r"-?\d+\.\d+", capsys.readouterr().out))
    assert error < 0.1 and exact < -5 and abs(estimate - exact) < 4 * error


def test_the_ramachandran_plot(tmp_path, monkeypatch, capsys):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "argv", ["ramachandran.py", "--points", "13", "--out", str(tmp_path / "plot.png")])
    runpy.run_path(EXAMPLES / "ramachandran.py", run_name="__main__")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    phi, psi = map(int, re.search(r"phi (\S+), psi (\S+)", capsys.readouterr().out).groups())
    assert -180 <= phi <= -60 and psi >= 120  # the extended basin


def test_openmm_finds_the_scans_angles_and_energies(tmp_path):
    pytest.importorskip("matplotlib")
    openmm, app = pytest.importorskip("openmm"), pytest.importorskip("openmm.app")
    system, degrees = erg.System(DATA / "ala2-obc/system.prmtop.gz", implicit="obc2"), np.array([-70.0, 60])
    scan = runpy.run_path(EXAMPLES / "ramachandran.py")["scan"]
    minima = scan(system, system.read(DATA / "ala2-obc/frame0.rst7.gz")[0], degrees)
    (tmp_path / "prmtop").write_text(read_text(DATA / "ala2-obc/system.prmtop.gz"))
    live = app.AmberPrmtopFile(str(tmp_path / "prmtop")).createSystem(implicitSolvent=app.OBC2)
    for group, atoms in (1, (4, 6, 8, 14)), (2, (6, 8, 14, 16)):
        angle = openmm.CustomTorsionForce("theta")
        angle.addTorsion(*atoms)
        angle.setForceGroup(group)
        live.addForce(angle)
    context = openmm.Context(live, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference"))
    for index, positions in enumerate(minima.positions):
        context.setPositions(positions)
        energy, *angles = (context.getState(getEnergy=True, groups={k}).getPotentialEnergy()._value for k in range(3))
        assert np.degrees(angles) == pytest.approx(degrees[list(divmod(index, 2))], abs=1e-4)
        assert energy == pytest.approx(minima.energy[index], abs=2e-3)
