#!/usr/bin/env python3
"""run.py ENGINES [ARGUMENT...]: runs pytest on each engine ("cpu", "gpu" or "cpu gpu").

It tests the `erg` that Python finds, and ends with the line "N passed, M failed".
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

passed = failed = 0
for engine in sys.argv[1].split():
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.xml"
        command = [sys.executable, "-m", "pytest", "-q", "-rfEs", "-p", "no:cacheprovider", f"--junitxml={report}"]
        command += ["-o", "faulthandler_timeout=120", "-o", "faulthandler_exit_on_timeout=true"]
        environment = {**os.environ, "ERG_TEST_ENGINE": engine, "OPENBLAS_NUM_THREADS": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(sys.path[1:])  # absolute, since pytest runs in this folder
        status = subprocess.call([*command, *sys.argv[2:]], cwd=Path(__file__).parent, env=environment)
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
        outcomes = [{child.tag for child in case} for case in cases]
    passed += sum(not outcome & {"failure", "error", "skipped"} for outcome in outcomes)
    failed += sum(bool(outcome & {"failure", "error"}) for outcome in outcomes) or status != 0
print(f"{passed} passed, {failed} failed")
sys.exit(bool(failed or not passed))
