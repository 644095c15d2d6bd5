"""The manual's ways to build a program in C, as they are written."""

import re
import shutil
from pathlib import Path

from installed import SOURCE, InstallTest, needed_by, new_folder, prefix, run

MANUAL = (SOURCE / "docs/compiled-codes.md").read_text()


def recipe(tag: str) -> str:
    (text,) = re.findall(rf"```{tag}\n(.*?)```", MANUAL, re.DOTALL)
    return str(text)


def folder_with_example() -> Path:
    return Path(shutil.copy(SOURCE / "client/examples/argon.c", new_folder())).parent


class Recipes(InstallTest):
    def test_pkg_config(self) -> None:
        folder = folder_with_example()
        run("sh", "-c", recipe("sh"), cwd=folder, PKG_CONFIG_PATH=prefix() / "lib/pkgconfig")
        self.assertIn("liberg.so.0", needed_by(folder / "argon"))

    def test_cmake(self) -> None:
        folder = folder_with_example()
        (folder / "CMakeLists.txt").write_text(recipe("cmake"))
        run("cmake", "-B", "made", f"-DCMAKE_PREFIX_PATH={prefix()}", cwd=folder)
        run("cmake", "--build", "made", cwd=folder)
        self.assertIn("liberg.so.0", needed_by(folder / "made/argon"))
