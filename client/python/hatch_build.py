"""Has the Makefile build what a wheel holds. Its variables, such as CFLAGS and CUDA_ARCH, come from the environment."""

import os
import platform
import subprocess
import sys
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MakeHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.stage = tempfile.TemporaryDirectory()
        folder, cores = self.stage.name, len(os.sched_getaffinity(0))
        command = ["make", f"-j{cores}", "wheel-contents", f"PYTHON={sys.executable}", f"WHEEL_CONTENTS={folder}"]
        subprocess.run(command, cwd=self.root, check=True)
        build_data["force_include"][f"{folder}/erg"] = "erg"
        build_data.update(pure_python=False, tag=f"cp311-abi3-linux_{platform.machine()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()
