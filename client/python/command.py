#!/usr/bin/env python3
"""A wheel installs this as `erg` and as `ergd`. It becomes the program of its name that the package carries."""

import importlib.machinery
import os
import signal
import sys

# Importing the package, or even pathlib, would take longer than many a command.
package = importlib.machinery.PathFinder.find_spec("erg")
if package is None or package.origin is None:
    sys.exit(f"{sys.argv[0]}: the package erg is not installed for {sys.executable}")
program = os.path.join(os.path.dirname(package.origin), os.path.basename(os.path.realpath(__file__)))
for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(program, [program, *sys.argv[1:]])
