"""Frames from files."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from erg import _convert, _errors
from erg._convert import FilePath, Floats
from erg._core import call
from erg._library import DEFINES, Closable, c, owner
from erg._model import Model


@dataclass(eq=False)
class Frames:
    """Positions in nm, with their box vectors or None. Any call that takes positions takes these, boxes and all.

    An index gives one frame, whose arrays have no axis for frames, and a slice gives some.
    """

    positions: Floats
    boxes: Floats | None = None

    def __len__(self) -> int:
        if self.positions.ndim < 3:
            raise TypeError("this is a single frame")
        return len(self.positions)

    def __bool__(self) -> bool:
        return self.positions.size > 0

    def __getitem__(self, key: int | slice | _convert.Chosen) -> "Frames":
        len(self)
        return Frames(self.positions[key], None if self.boxes is None else self.boxes[key])

    def __iter__(self) -> Iterator["Frames"]:
        return (self[frame] for frame in range(len(self)))


class Reader(Closable):
    """Reads frames from PDB, GRO, XYZ, rst7, mdcrd, NetCDF, DCD, XTC or TRR, plain or gzipped.

    `model` is the Model or System that they are for, whose elements are then checked, or only a number of atoms.
    Iterating gives one frame at a time.
    """

    def __init__(
        self, path: FilePath, model: Model | int | Any, *, ignore_boxes: bool = False, ignore_elements: bool = False
    ) -> None:
        model = getattr(model, "model", model)
        self._resource = owner(c.reader_close, fragile=True)
        self._path, self._process, self._next = os.fsdecode(path), os.getpid(), 0
        self._unwanted = 0  # Skipped only if more is read, since the file may be cut short there.
        self._keeps_boxes = not ignore_boxes
        self._needs_boxes = isinstance(model, Model) and model.periodic and not ignore_boxes
        if isinstance(model, Model):
            self._atoms = model.n_atoms
            flags = int(DEFINES["IGNORE_BOXES"]) * ignore_boxes | int(DEFINES["IGNORE_ELEMENTS"]) * ignore_elements
            call(c.reader_open_for, self._resource.slot, _convert.path(path), model._resource, flags)
        else:
            self._atoms = _convert.whole(model, "the number of atoms")
            call(c.reader_open, self._resource.slot, _convert.path(path), self._atoms)

    def _advance(self, function: Any, *outputs: Floats) -> bool:
        if os.getpid() != self._process:
            raise RuntimeError(
                "a forked child shares its parent's place in the file, and must open a reader of its own"
            )
        while self._unwanted and call(c.reader_skip, self._resource):
            self._unwanted, self._next = self._unwanted - 1, self._next + 1
        found = bool(call(function, self._resource, *outputs))
        self._next += found
        return found

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frames:
        positions, box = np.empty((self._atoms, 3)), np.empty((3, 3))
        with self._resource:
            if not self._advance(c.reader_next, positions, box):
                raise StopIteration
            has_box = self._keeps_boxes and bool(box.any())
            if self._needs_boxes and not has_box:
                raise _errors.make(
                    "box",
                    f"{self._path}: frame {self._next - 1} has no box, or only a placeholder, and the system is "
                    "periodic; read it with ignore_boxes=True to use the system's own box, or one that you give",
                )
        return Frames(positions, box if has_box else None)

    def skip(self, frames: int = 1) -> int:
        """Passes over frames without decoding them, and returns how many there were."""
        wanted, passed = _convert.whole(frames, "frames"), 0
        with self._resource:
            while passed < wanted and self._advance(c.reader_skip):
                passed += 1
        return passed

    def _every(self, stride: int) -> Iterator[Frames]:
        for frame in self:
            self._unwanted = stride - 1
            yield frame

    def read(self, frames: int | None = None, *, stride: int = 1) -> Frames:
        """The next so many frames, or all that are left. After each it passes over `stride - 1`."""
        if _convert.whole(stride, "stride") < 1:
            raise ValueError("stride must be at least 1")
        most = None if frames is None else _convert.whole(frames, "frames")
        boxes: list[Floats | None] = []

        def positions() -> Iterator[Floats]:
            for frame in itertools.islice(self._every(stride), most):
                boxes.append(frame.boxes)
                yield frame.positions

        with self._resource:
            array: Any = np.fromiter(positions(), np.dtype((np.float64, (self._atoms, 3))))
        given = [box for box in boxes if box is not None]
        if given and len(given) != len(boxes):
            raise _errors.make("box", f"{self._path}: only some frames have a box; read it with ignore_boxes=True")
        return Frames(array, np.array(given) if given else None)

    def batches(self, frames: int, *, stride: int = 1) -> Iterator[Frames]:
        """The rest of the file, so many frames at a time."""
        if frames < 1:
            raise ValueError("a batch must have at least 1 frame")
        while batch := self.read(frames, stride=stride):
            yield batch

    @property
    def seekable(self) -> bool:
        """Whether it is a regular file that is not compressed, where skipping is quick."""
        return bool(call(c.reader_is_seekable, self._resource))

    @property
    def progress(self) -> float | None:
        """The share of the file that has been read, or None for a pipe."""
        share = float(call(c.reader_progress, self._resource))
        return share if share >= 0 else None
