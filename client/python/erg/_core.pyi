from collections.abc import Callable
from typing import Any, final

RELAY_SHARE: int
RELAY_PART: int
FREE: int

@final
class Resource:
    """Owns one object of liberg's. `with` holds its lock."""

    def __new__(cls, release: int, *, fragile: bool = False) -> Resource: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...
    def replace(self, other: Resource | None, /) -> None:
        """Frees the object, and takes over the other's."""

    @property
    def pointer(self) -> int: ...
    @property
    def slot(self) -> int:
        """Where a call that makes the object is to put its pointer."""

def address(array: object, /) -> int: ...
def call(function: Callable[..., Any], /, *arguments: object) -> Any:
    """Calls a function of liberg, passing resources and contiguous arrays by address."""

def call_and_keep(kept: Any, news: Any, function: Callable[..., Any], /, *arguments: object) -> Any:
    """As call(), and `kept.update(news)` if and only if it succeeds."""

def split_contacts(part: int, first: int, pairs: object, distances: object, energies: object, /) -> None:
    """Copies the struct erg_contact_part at that address into the arrays, from their row `first` on."""

# These return NotImplemented if an argument needs converting, or the handle is not open.
def energy(handle: Resource, atoms: int, positions: object, box: object, forces: object, /) -> float: ...
def trial(handle: Resource, atoms: object, positions: object, /) -> float: ...
def energies(handle: Resource, atoms: int, positions: object, boxes: object, energies: object, /) -> object: ...
def trials(handle: Resource, atoms: int, moves: list[tuple[Any, Any]], changes: object, /) -> object: ...
def exchange(handle: Resource, sizes: list[int], molecule: object, positions: object, /) -> float: ...
def commit(handle: Resource, candidate: object, /) -> object: ...
