"""Makes fluids of any size under a pair potential that has no built-in form."""

import gzip
import itertools
import json
from pathlib import Path

from harness import Case

ENERGY = "A*exp(-B*r) - C/r^6; A = sqrt(A1*A2); B = (B1 + B2)/2; C = sqrt(C1*C2)"
# A in kJ/mol, B in 1/nm and C in kJ/mol nm^6: about argon's, and a softer kind. The atoms take them in turn.
KINDS = ((1.02e6, 36.6, 6.14e-3), (7.5e5, 35.8, 5.9e-3))
NM_PER_ANGSTROM = 0.1


def system_xml(atoms: int, side_nm: float) -> str:
    kinds = itertools.cycle(f'<Particle param1="{a}" param2="{b}" param3="{c}"/>\n' for a, b, c in KINDS)
    masses = '<Particle mass="39.948"/>\n' * atoms
    return f"""<?xml version="1.0" ?>
<System openmmVersion="8.6.1" type="System" version="1">
<PeriodicBoxVectors>
<A x="{side_nm}" y="0" z="0"/><B x="0" y="{side_nm}" z="0"/><C x="0" y="0" z="{side_nm}"/>
</PeriodicBoxVectors>
<Particles>{masses}</Particles>
<Constraints/>
<Forces>
<Force cutoff="1.02" energy="{ENERGY}" forceGroup="0" method="2" name="Buckingham" switchingDistance=".85"
 type="CustomNonbondedForce" useLongRangeCorrection="1" useSwitchingFunction="1" version="3">
<PerParticleParameters><Parameter name="A"/><Parameter name="B"/><Parameter name="C"/></PerParticleParameters>
<GlobalParameters/><ComputedValues/><EnergyParameterDerivatives/>
<Particles>{"".join(itertools.islice(kinds, atoms))}</Particles>
<Exclusions/><Functions/><InteractionGroups/>
</Force>
</Forces>
</System>
"""


def make(name: str, fluid: Case, times: int, folder: Path) -> Case:
    """The first frame of a fluid in a cubic box, `times` over along each side."""
    (cell, *_), places = fluid.first_frame()
    shifts = itertools.product([k * cell for k in range(times)], repeat=3)
    rows = [f"Ar {x + a:.5f} {y + b:.5f} {z + c:.5f}\n" for a, b, c in shifts for x, y, z in places]
    side = round(times * cell, 5)
    frame = f'{len(rows)}\nLattice="{side} 0 0 0 {side} 0 0 0 {side}"\n{"".join(rows)}'
    case = Case(name, folder)
    for file, text in zip(case.files, (system_xml(len(rows), side * NM_PER_ANGSTROM), frame), strict=True):
        file.write_bytes(gzip.compress(text.encode(), compresslevel=0))
    (folder / "expected.json").write_text(json.dumps({"atoms": len(rows)}))
    return case
