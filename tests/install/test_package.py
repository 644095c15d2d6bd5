"""`make deb`. dpkg installs it in a root that holds nothing else; tests/install/bare-root does so with apt."""

import functools
from pathlib import Path

from installed import (
    SONAME,
    VERSION,
    InstallTest,
    build_with_cmake,
    compile_main_job,
    files_in,
    make,
    new_folder,
    pkg_config,
    run,
)
from test_tree import commands_of_units


@functools.cache
def package() -> Path:
    folder = new_folder()
    run(*make("deb", f"DEB_FOLDER={folder}"), DPKG_DEB_COMPRESSOR_TYPE="none")
    (made,) = folder.glob(f"ergd_{VERSION}_*.deb")
    return made


def dpkg(root: Path, *arguments: str | Path) -> str:
    forces = "--force-depends,not-root,script-chrootless,bad-path"
    return run("dpkg", f"--root={root}", f"--log={root}/var/log", forces, *arguments)


def root_with_package() -> Path:
    root = new_folder()
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg(root, "--install", package())
    return root


class Package(InstallTest):
    def test_it_depends_on_the_libraries_that_it_uses(self) -> None:
        depends = run("dpkg-deb", "--field", package(), "Depends")
        for name in ("libc6", "libcjson1", "libexpat1", "libnng1", "libsystemd0", "libuv1", "zlib1g", "sysusers"):
            self.assertIn(name, depends)
        self.assertNotIn("ergd", depends)
        self.assertEqual({line.split()[1] for line in run("dpkg-deb", "-c", package()).splitlines()}, {"root/root"})

    def test_it_runs_the_main_job(self) -> None:
        """Its libraries look for the daemon in the real /usr/bin, so here they need the PATH."""
        root = root_with_package()
        self.assert_erg_evaluates(root / "usr/bin/erg")
        (library,) = root.glob(f"usr/lib/*/{SONAME}")
        flags = pkg_config(library.parent, f"--define-variable=prefix={root}/usr", "--cflags", "--libs", "erg")
        self.assertNotIn("rpath", " ".join(flags))
        self.assert_main_job(compile_main_job(flags), PATH=root / "usr/bin", LD_LIBRARY_PATH=library.parent)
        programs = build_with_cmake(root / "usr")
        for name in ("shared", "static"):
            self.assert_main_job(programs / name, PATH=root / "usr/bin")

    def test_it_makes_its_user_and_keeps_the_config_until_it_is_purged(self) -> None:
        root = root_with_package()
        self.assertEqual(dpkg(root, "--verify", "ergd"), "")
        self.assertRegex((root / "etc/passwd").read_text(), "(?m)^ergd:")
        self.assertRegex((root / "etc/group").read_text(), "(?m)^erg:")
        self.assertEqual(commands_of_units(root / "usr/lib/systemd"), {"/usr/bin/ergd --config /etc/ergd.json"})

        config = root / "etc/ergd.json"
        config.write_text('{"threads": 3}')
        enabled = root / "etc/systemd/system/multi-user.target.wants/ergd@cpu.service"
        enabled.parent.mkdir(parents=True)
        enabled.symlink_to("/usr/lib/systemd/system/ergd@.service")
        for step in (("--install", str(package())), ("--remove", "ergd")):
            dpkg(root, *step)
            self.assertEqual(config.read_text(), '{"threads": 3}')
        dpkg(root, "--purge", "ergd")
        self.assertEqual([name for name in files_in(root) if "erg" in name], [])
