"""Makes minima.json: where OpenMM ends from seeded starts. Needs OpenMM: `python generate_minima.py`."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import openmm as mm
from openmm import unit

HERE = Path(__file__).parent
SEED = 5
CASES = {"ala2-vacuum": (200, 0.04), "ala2-obc": (200, 0.04), "gb-obc1": (40, 0.02), "hostguest-vacuum": (40, 0.02)}
WORD = 1 << 64


def shifts(seed: int, noise: float) -> Iterator[float]:
    """As random_between(&seed, -noise, noise) in tests/support/random.c."""
    while True:
        bits = seed = (seed + 0x9E3779B97F4A7C15) % WORD
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
        yield -noise + 2 * noise * ((bits ^ bits >> 31) >> 11) / 2**53


def minima(name: str, starts: int, noise: float) -> Iterator[float]:
    system = mm.XmlSerializer.deserialize(gzip.decompress((HERE / name / "system.xml.gz").read_bytes()).decode())
    lines = gzip.decompress((HERE / name / "frames.xyz.gz").read_bytes()).decode().splitlines()
    first = [[float(word) / 10 for word in line.split()[1:4]] for line in lines[2 : 2 + int(lines[0])]]
    context = mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference"))
    shift = shifts(SEED, noise)
    for _ in range(starts):
        context.setPositions([mm.Vec3(*(value + next(shift) for value in atom)) for atom in first])
        mm.LocalEnergyMinimizer.minimize(context)
        yield round(context.getState(energy=True).getPotentialEnergy().value_in_unit(unit.kilojoule_per_mole), 4)


def main() -> None:
    rows = []
    for name, (starts, noise) in CASES.items():
        figures = {"seed": SEED, "starts": starts, "noise": noise, "energies": list(minima(name, starts, noise))}
        rows.append(f' "{name}": {json.dumps(figures)}')
    (HERE / "minima.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
