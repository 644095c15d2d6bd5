"""A model of many atoms and one bond. It costs an engine next to nothing, and so shows the time of all else."""

import gzip
import json
from pathlib import Path

from harness import Case


def make(like: Case, folder: Path) -> Case:
    """It has the atoms and the frames of a periodic case."""
    case = Case("hollow", folder)
    masses = '<Particle mass="0"/>\n' * like.atoms
    system = f"""<?xml version="1.0" ?>
<System openmmVersion="8.6.1" type="System" version="1">
<PeriodicBoxVectors><A x="9" y="0" z="0"/><B x="0" y="9" z="0"/><C x="0" y="0" z="9"/></PeriodicBoxVectors>
<Particles>{masses}</Particles>
<Constraints/>
<Forces>
<Force forceGroup="0" name="Bond" type="HarmonicBondForce" usesPeriodic="1" version="2">
<Bonds><Bond d=".1" k="1000" p1="0" p2="1"/></Bonds>
</Force>
</Forces>
</System>
"""
    case.files[0].write_bytes(gzip.compress(system.encode()))
    case.files[1].write_bytes(like.files[1].read_bytes())
    (folder / "expected.json").write_text(json.dumps({"atoms": like.atoms}))
    return case
