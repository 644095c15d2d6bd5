"""`make install` and `make uninstall`."""

import os
import re
import shutil
import stat
from pathlib import Path

import installed
from installed import SONAME, SOURCE, VERSION, InstallTest, attempt, files_in, make, new_folder, prefix, run

# It answers what kernels.mk asks of a toolkit, and compiles nothing.
STAND_IN_NVCC = "#!/bin/sh\ncase $1 in --list-gpu-code) echo sm_75 sm_90 ;; --dryrun) ;; *) exit 1 ;; esac\n"


def commands_of_units(folder: Path) -> set[str]:
    text = "".join((folder / name).read_text() for name in files_in(folder))
    return set(re.findall(r"^ExecStart=(\S*/ergd --config \S+)", text, re.MULTILINE))


class Tree(InstallTest):
    def test_erg_runs_the_main_job(self) -> None:
        self.assert_erg_evaluates(prefix() / "bin/erg")

    def test_units_follow_the_prefix(self) -> None:
        units = prefix() / "lib/systemd/system"
        self.assertEqual(commands_of_units(units), {f"{prefix()}/bin/ergd --config {prefix()}/etc/ergd.json"})
        self.assertEqual(files_in(units), files_in(SOURCE / "systemd") - {"ergd.sysusers"})
        self.assertEqual((prefix() / "etc/ergd.json").read_text(), (SOURCE / "config/ergd.json").read_text())

    def test_a_stage_is_complete_readable_and_removed_again(self) -> None:
        stage = new_folder("a stage's")
        built = {name: (installed.build / name).lstat().st_mtime_ns for name in files_in(installed.build)}
        run("sh", "-c", 'umask 077 && exec "$@"', "sh", *make("install", f"DESTDIR={stage}"))
        self.assertEqual(
            built, {name: (installed.build / name).lstat().st_mtime_ns for name in files_in(installed.build)}
        )

        local = stage / "usr/local"
        self.assertEqual(files_in(local), files_in(prefix()) - {"etc/ergd.json"})
        wanted = f"""bin/erg bin/ergd include/erg.h include/erg.f90 lib/liberg.a lib/liberg.so lib/{SONAME}
            lib/liberg.so.{VERSION} lib/sysusers.d/ergd.conf share/doc/ergd/docs/installing.md"""
        self.assertLessEqual(set(wanted.split()), files_in(local))
        self.assertEqual(commands_of_units(local / "lib/systemd"), {"/usr/local/bin/ergd --config /etc/ergd.json"})
        for path in stage.rglob("*"):
            is_run = path.is_dir() or path.parent.name == "bin"
            self.assertEqual(stat.S_IMODE(path.stat().st_mode), 0o755 if is_run else 0o644, path)
            self.assertFalse(path.is_file() and bytes(stage) in path.read_bytes(), path)

        (local / "share/doc/ergd/notes").touch()
        unbuilt = new_folder() / "build"
        run(*make("uninstall", f"DESTDIR={stage}", f"BUILD={unbuilt}"))
        self.assertEqual(files_in(stage), {"etc/ergd.json", "usr/local/share/doc/ergd/notes"})
        self.assertEqual({path.name for path in stage.rglob("*erg*")}, {"ergd.json", "ergd"})
        self.assertFalse(unbuilt.exists())

    def test_a_config_is_neither_overwritten_nor_removed(self) -> None:
        folder = new_folder()
        shutil.copytree(prefix(), folder, symlinks=True, dirs_exist_ok=True)
        config = folder / "etc/ergd.json"
        config.write_text('{"threads": 3}')
        for target in ("install", "uninstall"):
            self.assertIn(f"Kept {config}", run(*make(target, f"PREFIX={folder}/")))
            self.assertEqual(config.read_text(), '{"threads": 3}')
        self.assertEqual(files_in(folder), {"etc/ergd.json"})

    def test_a_prefix_that_cannot_work_is_refused(self) -> None:
        stage = new_folder()
        for bad, cause in (("~/.local", "absolute"), ("/opt/my tools", "space"), ("/opt/a&b", "character")):
            done = attempt(*make("install", f"DESTDIR={stage}/", f"PREFIX={bad}"))
            self.assertNotEqual(done.returncode, 0)
            self.assertRegex(done.stderr, f"PREFIX={re.escape(bad)} .*{cause}")
        self.assertEqual(list(stage.iterdir()), [])

    def test_installing_keeps_the_gpu_engine_that_was_built(self) -> None:
        """A build is feigned with `make --touch`, so that no toolkit is needed."""
        tools, build = new_folder(), new_folder()
        (tools / "nvcc").write_text(STAND_IN_NVCC)
        (tools / "nvcc").chmod(0o755)
        for folder in installed.build.glob("obj/**/"):
            (build / folder.relative_to(installed.build)).mkdir(exist_ok=True)
        for name in ("bin", "lib", "include", "examples"):
            (build / name).mkdir()
        as_user = make(f"BUILD={build}", "CUDA_ARCH=90", "CFLAGS=-DA='\"$$b\"'")
        run(*as_user, "--touch", PATH=f"{tools}:{os.defpath}")
        (build / "settings").unlink()
        run(*as_user, PATH=f"{tools}:{os.defpath}")

        plan = run(*make(f"BUILD={build}", "--dry-run", "install"), PATH=os.defpath)
        self.assertEqual(re.findall(r"-c (\S+\.cu?) ", plan), ["client/lib/installed.c"])
        self.assertIn(" -DA='\"$b\"' ", plan)
        self.assertNotIn(f"-o {build}", plan)
        self.assertIn("kernels/gpu/absent.c", run(*make(f"BUILD={build}", "--dry-run", "install", "NVCC=")))
