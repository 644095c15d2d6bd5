"""Models from files and arrays, custom forces, names, readers and clients."""

import gzip
import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DATA, ENGINE, STRETCHED, case, distances, spring

import erg

PRMTOP = DATA / "ala2-pme/system.prmtop.gz"
CORNER = np.array([[1.0, 0, 0], [0, 0, 0], [0, 2, 0], [0, 2, 3]])  # an angle of pi / 2, and a torsion of -pi / 2


def energy_of(model, positions=CORNER):
    """By way of a pickle, which must lose nothing."""
    return erg.System(pickle.loads(pickle.dumps(model)), precision="double").energy(positions)


def test_tables_from_arrays():
    model = erg.Model(4)
    model.add("masses", values=[1, 2, 3, 4])
    model.add("bonds", [[0, 1], [1, 2]], [0.5, 8])
    model.add("Angles", [0, 1, 2], [[1, 2]])
    model.add("torsions", np.array([[0, 1, 2, 3]]), np.float32([2, 0, 5]))
    assert model.terms == ("bond", "angle", "torsion") and not model.periodic and model.box is None
    assert energy_of(model) == pytest.approx(1 + 9 + (np.pi / 2 - 1) ** 2)
    atoms, values = model.table("bonds")
    assert (atoms.tolist(), values.tolist()) == ([[0, 1], [1, 2]], [[0.5, 8]] * 2)
    model.add("constraints", [[0, 1], [1, 2]], [1, 2])
    assert list(model.molecules) == [0, 0, 0, 1]
    model.add("urey_bradleys", [1, 3], [0, 2], periodic=True)
    model.set(box=[9, 9, 4])
    assert model.periodic and energy_of(model) == pytest.approx(10 + (np.pi / 2 - 1) ** 2 + 5)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda m: m.add("bond", [0, 1], [1, 1]), ValueError, "unknown table 'bond'.* bonds"),
        (lambda m: m.add("bonds", [0, 1, 2], [1, 1]), ValueError, r"atoms of bonds .*\(rows, 2\)"),
        (lambda m: m.add("bonds", [[0, 1]] * 3, [[1, 1]] * 2), ValueError, "3 rows of atoms, but 2"),
        (lambda m: m.add("bonds", [0, 4], [1, 1]), erg.InputError, "out of range"),
        (lambda m: m.add("bonds", [0.5, 1], [1, 1]), TypeError, "integers"),
        (lambda m: m.add("nonbonded", [[0, 1, 1]] * 4), TypeError, "no `atoms`, and 3 `values`"),
        (lambda m: m.set(method="p3m"), ValueError, "unknown method.* pme"),
        (lambda m: m.set(cut=1), ValueError, "unknown setting.* cutoff"),
        (lambda m: m.set(cutoff=-1), erg.InputError, "cutoff"),
        (lambda m: m.add_parameter("a\0b", 1), ValueError, "NUL"),
        (lambda m: m.add_custom("bond", "k*r", [0, 1]), erg.Error, r"\bk\b"),
        (lambda m: m.add_custom("bond", "k*r", [0, 1], {"k": [1, 2]}), ValueError, "one for each of 1 rows"),
        (lambda m: m.add_custom("bond", "r"), ValueError, "needs them"),
        (lambda m: m.add_custom("nonbonded", "r", exclusions=[0, 1, 2]), ValueError, r"\(rows, 2\)"),
        (lambda m: m.add_custom("centroid_bond", "x1", [0], sets=[[0, 1]], weights=[[1]]), ValueError, "weights"),
        (lambda m: m.select("name CA"), erg.InputError, "as `names`"),
        (lambda m: erg.Model(-1), ValueError, "whole number"),
        (lambda m: erg.Model.read(m), TypeError, "a path or an openmm.System"),
        (lambda m: erg.System(m, cutoff=1), TypeError, "cutoff"),
        (lambda m: erg.System(m, precision="single"), ValueError, "mixed, double"),
        (lambda m: erg.System(PRMTOP, implict="obc2"), TypeError, "implict"),
    ],
)
def test_mistakes_are_named(change, error, words):
    with pytest.raises(error, match=words):
        change(erg.Model(4))


R = distances(CORNER)
TABLE = np.arange(6.0).reshape(2, 3) ** 2


@pytest.mark.parametrize(
    ("kind", "energy", "members", "want"),
    [
        ("bond", "g*k*r + c", {"atoms": [[0, 1], [1, 2]], "parameters": {"k": [3, 4], "c": 1}}, 24),
        ("angle", "theta", {"atoms": [0, 1, 2]}, np.pi / 2),
        ("torsion", "theta", {"atoms": [0, 1, 2, 3]}, -np.pi / 2),
        ("external", "y + z", {"atoms": [2, 3]}, 7),
        ("compound_bond", "distance(p1, p3) + z2", {"atoms": [1, 3, 2]}, 5),
        ("centroid_bond", "distance(g1, g2)", {"atoms": [0, 1], "sets": [2, [2, 3]], "weights": [[1], [1, 2]]}, 2),
        ("nonbonded", "r", {"exclusions": [[0, 1]]}, R.sum() / 2 - 1),
        ("nonbonded", "1", {"method": "cutoff_nonperiodic", "cutoff": 2.1}, 2),
        ("nonbonded", "1", {"method": "cutoff_nonperiodic", "cutoff": 1.5, "switch": 0.5}, 0.5),
        ("nonbonded", "s1*s2", {"parameters": {"a": [1, 2, 3, 4]}, "computed": {"s": "a^2"}, "sets": [0, [2, 3]]}, 25),
        ("external", "f(1, y)", {"atoms": 2, "functions": {"f": erg.Function(TABLE)}}, TABLE[1, 2]),
        ("external", "f(x, y)", {"atoms": 2, "functions": {"f": erg.Function(TABLE, 0, [1, 4])}}, TABLE[0, 1]),
        ("external", "f(z)", {"atoms": 3, "functions": {"f": erg.Function([0, 7, 0], 0, 2, periodic=True)}}, 7),
    ],
)
def test_custom_forces(kind, energy, members, want):
    model = erg.Model(4)
    assert model.add_parameter("g", 2) == 0
    model.add_custom(kind, energy, name="mine", **members)
    assert model.terms == ("mine",) and energy_of(model) == pytest.approx(want)


def test_a_system_has_its_own_model():
    model = spring().model.copy()
    system = erg.System(model)
    model.add_custom("bond", "r", [0, 1])
    assert system.evaluate(STRETCHED, terms=True).terms == {"spring": pytest.approx(3)}
    with pytest.raises(ValueError, match=r"copy\(\)"):
        system.model.add_parameter("more", 1)


def test_options_of_a_prmtop():
    box = np.diag([4.0, 5, 6])
    model = erg.Model.read(PRMTOP, method="PME", cutoff=1.1, switch=1, pme=(3, 32, 40, 48), box=box)
    about = model.describe()
    assert [about[key] for key in ("method", "cutoff", "switch", "alpha", "grid")] == ["pme", 1.1, 1, 3, [32, 40, 48]]
    assert_array_equal(model.box, box)
    with pytest.warns(UserWarning, match="LJPME ignores the switch"):
        assert "switch" in erg.Model.read(PRMTOP, method="ljpme", switch=0.8).notes[-1]


def test_names(named):
    model = pickle.loads(pickle.dumps(named[0].model))
    assert list(model.select("resname ALA and not hydrogen")) == [6, 8, 10, 14, 15]
    assert list(np.bincount(model.residues)) == [6, 10, 6]
    assert (model.atom_names[8], model.atom_label(8), model.residue_label(2)) == ("CA", "ALA2:CA", "NME3")
    assert list(model.elements[4:9]) == [6, 8, 7, 1, 6]
    bare = erg.Model.read(DATA / "ala2-vacuum/system.xml.gz")
    assert bare.atom_names == () and bare.atom_label(8) == "C#8"
    bare.read_names(DATA / "ala2-vacuum/system.prmtop.gz")
    assert bare.atom_names == model.atom_names


def test_errors_are_also_the_builtin_ones_and_can_be_pickled(tmp_path):
    with pytest.raises(OSError, match=r"absent.* cannot open it: No such file") as caught:
        erg.System(tmp_path / os.fsdecode(b"absent\xff"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.code, str(error)) == (erg.FileError, "file", str(caught.value))
    with pytest.raises(ConnectionError, match="nobody"):
        erg.Client(tmp_path / "nobody")
    with pytest.raises(erg.DaemonError, match=f"runs the {ENGINE} engine"):
        erg.Client(engine={"cpu": "gpu", "gpu": "cpu"}[ENGINE])


def test_a_client():
    with erg.Client() as client:
        assert (
            (client.socket, client.engine) == (os.environ["ERG_SOCKET"], ENGINE) == (spring().socket, spring().engine)
        )
        assert client.status()["version"] == erg.__version__
        name = client.load(spring().model)
        client.unload(name)
        with pytest.raises(erg.InputError, match=name):
            client.unload(name)
    with pytest.raises(ValueError, match="closed"):
        client.status()


def write_xyz(path, frames, boxes):
    """Frame k has its second atom at x = k nm."""
    lattices = ['Lattice="50 0 0 0 60 0 0 0 70"' if k in boxes else "" for k in range(frames)]
    path.write_text("".join(f"2\n{lattice}\nAr 0 0 0\nAr {10 * k} 0 0\n" for k, lattice in enumerate(lattices)))
    return path


def test_reading_frames(tmp_path):
    path = write_xyz(tmp_path / "run.xyz", 10, range(10))
    with erg.Reader(path, 2) as reader:
        assert reader.seekable and reader.skip(2) == 2
        assert_allclose(next(reader).boxes, np.diag([5, 6, 7]))
        assert [list(batch.positions[:, 1, 0]) for batch in reader.batches(3, stride=2)] == [[3, 5, 7], [9]]
        assert (reader.skip(), reader.progress, reader.read().positions.shape) == (0, 1, (0, 2, 3))
    with pytest.raises(ValueError, match="closed"):
        next(reader)
    frames = spring().read(path, 2, start=1, stride=4)
    assert frames.boxes is None and [frame.positions[1, 0] for frame in frames] == [1, 5]
    (tmp_path / "cut.xyz").write_text(path.read_text().removesuffix("Ar 90 0 0\n"))
    assert len(spring().read(tmp_path / "cut.xyz", 3, stride=4)) == 3
    (tmp_path / "run.xyz.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert len(erg.Reader(tmp_path / "run.xyz.gz", 2).read()) == 10


def test_frames_that_do_not_fit(tmp_path):
    model, path = erg.Model(2), write_xyz(tmp_path / "run.xyz", 3, [0, 1])
    model.add("bonds", [0, 1], [1, 1], periodic=True)
    with pytest.raises(erg.InputError, match=r"frame 2 has no box.*ignore_boxes"):
        erg.Reader(path, model).read()
    with pytest.raises(erg.InputError, match="only some frames"):
        erg.Reader(path, 2).read()
    assert erg.Reader(path, model, ignore_boxes=True).read().boxes is None
    known = case("ala2-obc")
    with pytest.raises(erg.FileError, match="22"):
        known.system.read(path)
    path.write_text("22\n\n" + "S 0 0 0\n" * 22)
    with pytest.raises(erg.FileError, match="line 3"):
        known.system.read(path)
    assert len(known.system.read(path, ignore_elements=True)) == 1
