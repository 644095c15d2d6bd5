"""A wheel's `erg` and `ergd`. Each becomes the program of its name that the package carries.

This lies beside the package, since importing that, or even pathlib, would take longer than many a command.
"""

import os
import signal
import sys


def _become(name: str) -> None:
    program = os.path.join(os.path.dirname(__file__), "erg", name)
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


def erg() -> None:
    _become("erg")


def ergd() -> None:
    _become("ergd")
