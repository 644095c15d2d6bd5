"""What try-wheel runs in a new virtual environment: the main job, from Python and from the command."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from support import case

import erg

package = Path(erg.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve()) and (package / "py.typed").exists()
known = case("ala2-pme", engine="cpu")
pid = erg.Client(engine="cpu").status()["pid"]
try:
    assert Path(f"/proc/{pid}/exe").resolve() == package / "ergd"
    known.assert_energies(known.system.energies(known.frames))
    command = [
        "erg",
        "eval",
        known.folder / "system.xml.gz",
        known.folder / "frames.xyz.gz",
        "--json",
        "--engine",
        "cpu",
    ]
    known.assert_energies([json.loads(line)["total"] for line in subprocess.check_output(command).splitlines()])
    assert erg.__version__ in subprocess.check_output(["ergd", "--version"], text=True)

    # A host need have nothing but glibc and the C++ runtime.
    of_the_host = r"ld-linux.*|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+)\.so.*"
    for program in "erg", "ergd", "_core.abi3.so":
        listing = subprocess.check_output(["/usr/bin/ldd", package / program], text=True)
        libraries = re.findall(r"(\S+) => (.*)", listing)
        assert libraries and all(
            Path(path).parent == package / "lib" or re.fullmatch(of_the_host, name) for name, path in libraries
        ), listing
finally:
    os.kill(pid, signal.SIGTERM)
