"""Writes pattern/: frames given by a formula, in each coordinate format. Needs MDTraj and netCDF4.

MDTraj writes the common forms. The rarer ones are packed here, and MDTraj must read the DCD files back.
"""

import importlib
import struct
from pathlib import Path
from typing import Any

md, nc, np = (importlib.import_module(name) for name in ("mdtraj", "netCDF4", "numpy"))

FOLDER = Path(__file__).parent / "pattern"
FRAMES, ATOMS, FIXED = 3, 23, 6
LENGTHS, ANGLES = np.array([3.0, 4.0, 5.0]), np.array([80.0, 95.0, 100.0])


def pattern(atoms: int = ATOMS, scale: float = 1) -> Any:
    """Groups of three close atoms, in nm. The first few never move. tests/test_coordinates.c has the same formula."""
    frame, atom, axis = np.indices((FRAMES, atoms, 3))
    return scale * np.sin(1.3 * (atom // 3) + 2.1 * axis + frame * (atom >= FIXED)) + 0.05 * np.cos(atom * (axis + 1))


def trajectory(positions: Any, angles: Any = ANGLES) -> Any:
    topology = md.Topology()
    residue = topology.add_residue("UNK", topology.add_chain())
    for atom in range(positions.shape[1]):
        topology.add_atom(f"C{atom}", md.element.carbon, residue)
    cells = {"unitcell_lengths": np.tile(LENGTHS, (FRAMES, 1)), "unitcell_angles": np.tile(angles, (FRAMES, 1))}
    return md.Trajectory(positions, topology, **cells)


def write_dcd(name: str, order: str, marker: str, version: int, cell: Any, fixed: int = 0) -> None:
    def record(layout: str, *values: Any) -> bytes:
        body = struct.pack(order + layout, *values)
        length = struct.pack(order + marker, len(body))
        return length + body + length

    stale_frame_count = 1
    data = record("4s20i", b"CORD", stale_frame_count, *[0] * 7, fixed, 0, 1, *[0] * 8, version)
    data += record("i80s", 1, b"pattern") + record("i", ATOMS)
    if fixed:
        data += record(f"{ATOMS - fixed}i", *range(fixed + 1, ATOMS + 1))
    for index, frame in enumerate(10 * pattern()):
        data += record("6d", *cell)
        for axis in frame[fixed if index else 0 :].T:
            data += record(f"{len(axis)}f", *axis)
    (FOLDER / name).write_bytes(data)


def write_double_trr(box: Any) -> None:
    """A step with only velocities comes before each frame."""
    data = b""
    for frame in pattern():
        block = frame.astype(">f8").tobytes()
        for sizes in ((0, len(block), 0), (len(block), 0, len(block))):
            data += struct.pack(">3i12s7i", 1993, 13, 12, b"GMX_trn_file", 0, 0, 72, 0, 0, 0, 0)
            data += struct.pack(">6i11d", *sizes, ATOMS, 0, 0, 0, 0, *box.flat)
            data += block if sizes[0] else bytes(len(block))
            data += bytes(sizes[2])
    (FOLDER / "double.trr").write_bytes(data)


def write_scaled_netcdf() -> None:
    """The classic kind, with the cell before the coordinates."""
    with nc.Dataset(FOLDER / "scaled.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, size in (("frame", None), ("atom", ATOMS), ("spatial", 3)):
            file.createDimension(name, size)
        file.createVariable("cell_angles", "f4", ("frame", "spatial"))[:] = np.tile(ANGLES, (FRAMES, 1))
        file.createVariable("cell_lengths", "f8", ("frame", "spatial"))[:] = np.tile(10 * LENGTHS, (FRAMES, 1))
        coordinates = file.createVariable("coordinates", "f4", ("frame", "atom", "spatial"))
        coordinates.scale_factor = 0.25
        coordinates[:] = 10 * pattern()


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    frames = trajectory(pattern())
    for ending in ("dcd", "gro", "nc", "pdb", "trr", "xtc"):
        frames.save(FOLDER / f"mdtraj.{ending}")
    for ending in ("ncrst", "rst7"):
        frames[0].save(str(FOLDER / f"mdtraj.{ending}"))
    frames.save_gro(FOLDER / "precise.gro", precision=6)
    trajectory(pattern(), np.full(3, 90)).save(FOLDER / "mdtraj.mdcrd")
    trajectory(pattern(atoms=9)).save(FOLDER / "small.xtc")
    trajectory(pattern(scale=1000)).save(FOLDER / "wide.xtc")
    trajectory(pattern(scale=10000)).save(FOLDER / "vast.xtc")

    (a, b, c), (alpha, beta, gamma) = 10 * LENGTHS, ANGLES
    box = frames.unitcell_vectors[0].astype(float)
    squares, axes = np.linalg.eigh(100 * box @ box.T)
    symmetric = axes @ np.diag(np.sqrt(squares)) @ axes.T
    write_dcd("big-endian-degrees.dcd", ">", "i", 24, (a, gamma, b, beta, alpha, c))
    write_dcd("fixed-atoms.dcd", "<", "i", 24, (a, gamma, b, beta, alpha, c), FIXED)
    write_dcd("charmm-long-markers.dcd", "<", "q", 40, symmetric[np.tril_indices(3)])
    write_double_trr(box)
    write_scaled_netcdf()
    for name in ("big-endian-degrees.dcd", "fixed-atoms.dcd", "charmm-long-markers.dcd"):
        assert np.allclose(md.load(FOLDER / name, top=frames.topology).xyz, pattern(), atol=1e-6), name


if __name__ == "__main__":
    main()
