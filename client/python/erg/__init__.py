"""Molecular energies and forces from an ergd daemon, for NumPy. Start with System.

Units are nm, kJ/mol, radians, elementary charges and daltons.
"""

from erg._client import Client
from erg._custom import Function
from erg._errors import CancelledError, DaemonError, Error, FileError, InputError, TimeLimitError, UnsupportedError
from erg._library import DEFINES as _DEFINES
from erg._model import Model
from erg._monte_carlo import Move
from erg._pending import Pending
from erg._reader import Frames, Reader
from erg._results import (
    Binding,
    Chain,
    Chains,
    Contact,
    Contacts,
    Evaluation,
    GroupEnergies,
    Minima,
    Scores,
    State,
    Status,
)
from erg._system import System

__version__ = _DEFINES["VERSION"]

GAS_CONSTANT = 8.31446261815324e-3
"""In kJ/mol/K."""

__all__ = [
    "GAS_CONSTANT",
    "Binding",
    "CancelledError",
    "Chain",
    "Chains",
    "Client",
    "Contact",
    "Contacts",
    "DaemonError",
    "Error",
    "Evaluation",
    "FileError",
    "Frames",
    "Function",
    "GroupEnergies",
    "InputError",
    "Minima",
    "Model",
    "Move",
    "Pending",
    "Reader",
    "Scores",
    "State",
    "Status",
    "System",
    "TimeLimitError",
    "UnsupportedError",
]

# Tracebacks and pickles then name each class as users do.
for _name in __all__[1:]:
    globals()[_name].__module__ = __name__
