"""Programs in C and C++ against the installed library."""

import re

from installed import (
    HERE,
    SONAME,
    VERSION,
    InstallTest,
    attempt,
    build_with_cmake,
    compile_main_job,
    make,
    needed_by,
    new_folder,
    pkg_config,
    prefix,
    run,
)

STRICT = ("-pedantic-errors", "-Werror", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Wconversion")
IN_C = ("-xc", "-Wstrict-prototypes")
IN_CPLUSPLUS = ("-xc++", "-Wold-style-cast", "-Wzero-as-null-pointer-constant")


class Header(InstallTest):
    def test_it_is_clean_in_each_standard(self) -> None:
        source = new_folder() / "twice"
        source.write_text("#include <erg.h>\n#include <erg.h>\nint main(void) { return erg_status_name(ERG_OK)[0]; }\n")
        for compiler in ("gcc", "clang"):
            for standard in ("c99", "c11", "c17", "c++11", "c++14", "c++17", "c++20"):
                with self.subTest(compiler=compiler, standard=standard):
                    language = IN_CPLUSPLUS if "+" in standard else IN_C
                    run(
                        compiler,
                        f"-std={standard}",
                        *STRICT,
                        *language,
                        "-fsyntax-only",
                        f"-I{prefix()}/include",
                        source,
                    )

    def test_cplusplus_runs_the_main_job(self) -> None:
        program = new_folder() / "main_job"
        flags = pkg_config(prefix() / "lib", "--cflags", "--libs", "erg")
        run("g++", "-std=c++11", "-xc++", HERE / "main_job.c", *flags, "-o", program)
        self.assert_main_job(program)


class Library(InstallTest):
    def test_it_has_a_versioned_soname(self) -> None:
        lib = prefix() / "lib"
        self.assertEqual(str((lib / "liberg.so").readlink()), SONAME)
        self.assertEqual(str((lib / SONAME).readlink()), f"liberg.so.{VERSION}")
        self.assertIn(f"Library soname: [{SONAME}]", run("readelf", "-d", lib / "liberg.so"))

    def test_it_exports_what_the_header_declares_and_no_more(self) -> None:
        declared = re.findall(
            r"^ERG_API [^(]*\b(erg_[a-z]\w*)\(", (prefix() / "include/erg.h").read_text(), re.MULTILINE
        )
        self.assertIn("erg_energy", declared)
        self.assertCountEqual(run("nm", "-jD", "--defined-only", prefix() / "lib/liberg.so").split(), declared)

    def test_the_archive_takes_no_name_of_its_user(self) -> None:
        names = run("nm", "-jg", "--defined-only", prefix() / "lib/liberg.a").split()
        self.assertEqual([name for name in names if not name.startswith("erg_")], [])


class PkgConfig(InstallTest):
    def test_a_shared_program_finds_the_daemon(self) -> None:
        self.assertEqual(pkg_config(prefix() / "lib", "--modversion", "erg"), [VERSION])
        program = compile_main_job(pkg_config(prefix() / "lib", "--cflags", "--libs", "erg"))
        self.assertIn(SONAME, needed_by(program))
        self.assert_main_job(program)

    def test_a_static_program_finds_the_daemon(self) -> None:
        private = pkg_config(prefix() / "lib", "--static", "--cflags", "--libs", "erg")
        for flags in (
            pkg_config(prefix() / "lib", "--cflags", "--libs", "erg-static"),
            ["-l:liberg.a" if flag == "-lerg" else flag for flag in private],
        ):
            program = compile_main_job(flags)
            self.assertNotIn(SONAME, needed_by(program))
            self.assert_main_job(program)

    def test_the_folders_may_lie_anywhere(self) -> None:
        top = new_folder()
        run(*make("install", f"PREFIX={top}/p", f"BINDIR={top}/programs", f"LIBDIR={top}/deep/er/lib"))
        self.assert_main_job(compile_main_job(pkg_config(top / "deep/er/lib", "--cflags", "--libs", "erg")))


class Moved(InstallTest):
    def test_a_moved_tree_works_from_cmake_and_pkg_config(self) -> None:
        top = new_folder()
        run(*make("install", f"PREFIX={top}/old"))
        new = (top / "old").rename(top / "new")
        self.assert_erg_evaluates(new / "bin/erg")
        self.assert_main_job(compile_main_job(pkg_config(new / "lib", "--define-prefix", "--cflags", "--libs", "erg")))
        programs = build_with_cmake(new)
        self.assert_main_job(programs / "shared")
        self.assert_main_job(programs / "static", PATH=new / "bin")


class CMake(InstallTest):
    def test_only_a_version_of_the_same_series_is_found(self) -> None:
        major, minor, patch = map(int, VERSION.split("."))
        wishes = {
            "": True,
            f"{major}.{minor}": True,
            f"{VERSION} EXACT": True,
            f"{major}.{minor}.{patch + 1}": False,
            f"{major}.{minor + 1}": False,
            f"{major + 1}": False,
            "0.0.1": False,
            f"0.0.1...{VERSION}": True,
            f"0.0.1...<{VERSION}": False,
            f"0.0.1...<{major + 1}": True,
        }
        folder = new_folder()
        lines = [f'find_package(erg {wish} QUIET)\nmessage("found ${{erg_FOUND}}")' for wish in wishes]
        (folder / "CMakeLists.txt").write_text(
            "\n".join(["cmake_minimum_required(VERSION 3.19)\nproject(p NONE)", *lines])
        )
        said = attempt("cmake", "-S", folder, "-B", folder / "b", f"-DCMAKE_PREFIX_PATH={prefix()}").stderr
        found = [word == "1" for word in re.findall(r"found (\d)", said)]
        self.assertEqual(dict(zip(wishes, found, strict=True)), wishes)
