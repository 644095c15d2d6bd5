"""The man pages and bash completion, against the tables that the programs parse their options by."""

import json
import os
import pty
import re
import shlex
import subprocess

from installed import SOURCE, InstallTest, attempt, environment, new_folder, prefix, run

COMMAND_TABLE, OPTION_TABLE = (SOURCE / "client/cli/usage.c").read_text().split("option_texts[OPTIONS]")
COMMANDS = re.findall(r'\] = \{ "([\w-]+)",', COMMAND_TABLE)
OPTIONS = {f"--{name}" for name in re.findall(r'\] = \{ "([\w-]+)",', OPTION_TABLE)}
DAEMON_OPTIONS = {
    f"--{name}" for name in re.findall(r'"([\w-]+)", \w+_argument', (SOURCE / "daemon/options.c").read_text())
}
PAGES = ("erg.1", "liberg.3", "ergd.json.5", "ergd.8")


def page_path(page: str) -> str:
    return f"{prefix()}/share/man/man{page[-1]}/{page}"


def rendered(page: str) -> str:
    return re.sub(".\b", "", run("mandoc", "-Tutf8", "-Owidth=200", page_path(page)))


def tags_under(heading: str, page: str) -> list[str]:
    section = re.split(r"\n(?=\S)", rendered(page).split(f"\n{heading}\n")[1])[0]
    return re.findall(r"^ {5,7}(\S+)", section, re.MULTILINE)


def offers(*lines: str) -> list[set[str]]:
    """What the function offers at the end of each line. "FILES" stands for readline's own completion."""
    script = f"source {prefix()}/share/bash-completion/completions/ergd; compopt() {{ echo -n 'FILES '; }}\n"
    for line in lines:
        words = line.split(" ")
        script += f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}\n"
        script += f'_erg {shlex.join([words[0], words[-1], words[-2]])}; echo "${{COMPREPLY[*]}}"\n'
    return [set(line.split()) for line in run("bash", "-c", script, PATH=f"{prefix()}/bin:{os.defpath}").splitlines()]


class ManPages(InstallTest):
    def test_they_are_sound_and_have_no_markdown_left(self) -> None:
        for page in PAGES:
            self.assertEqual(attempt("mandoc", "-Tlint", "-Wwarning", page_path(page)).stdout, "")
            self.assertNotRegex(rendered(page), r"`|\]\(|\|---|\*\*\w+\*\*|## ")
            self.assertRegex(rendered(page), rf"\nNAME\n +{page[:-2]} - \w")

    def test_every_command_and_option_has_one_entry(self) -> None:
        self.assertIn("eval", COMMANDS)
        self.assertIn("--forces", OPTIONS)
        self.assertCountEqual(tags_under("COMMANDS", "erg.1"), COMMANDS)
        self.assertCountEqual(tags_under("OPTIONS", "erg.1"), OPTIONS)
        self.assertCountEqual(tags_under("OPTIONS", "ergd.8"), DAEMON_OPTIONS)

    def test_every_key_of_the_config_has_an_entry(self) -> None:
        config = json.loads((SOURCE / "config/ergd.json").read_text())
        self.assertLessEqual(set(config), set(tags_under("CONFIG", "ergd.json.5")))
        self.assertLessEqual(set(config["limits"]), set(tags_under("LIMITS", "ergd.json.5")))
        self.assertIn(f"{prefix()}/etc/ergd.json", rendered("ergd.json.5"))

    def test_the_program_in_the_library_page_can_be_copied(self) -> None:
        folder = new_folder()
        text = rendered("liberg.3")
        (folder / "spring.c").write_text(
            text[text.index("#include <erg.h>", text.index("DESCRIPTION")) : text.index("$ cc")]
        )
        run("cc", "spring.c", f"-I{prefix()}/include", prefix() / "lib/liberg.so", "-o", "spring", cwd=folder)
        self.assertEqual(run(folder / "spring", LD_LIBRARY_PATH=prefix() / "lib"), "3.000 kJ/mol\n")


class Completion(InstallTest):
    def test_it_offers_every_command_and_option(self) -> None:
        commands, of_daemon, *of_commands = offers("erg ", "ergd ", *(f"erg {command} --" for command in COMMANDS))
        self.assertEqual(commands, set(COMMANDS))
        self.assertEqual(of_daemon, DAEMON_OPTIONS)
        self.assertEqual(set().union(*of_commands), OPTIONS)

    def test_it_offers_what_fits_the_place(self) -> None:
        cases = {
            "erg mi": "minimize",
            "erg --engine cpu ev": "eval",
            "erg eval --vi": "--virial",
            "erg mc --vi": "",
            "erg --json mc a b --volume": "--volume-every --volume-step",
            "erg eval status --pro": "",
            "erg status --pro": "--prometheus",
            "erg eval --precision ": "mixed double",
            "erg eval --units k": "kj kcal",
            "erg eval --method ": "nocutoff cutoff ewald pme ljpme",
            "erg eval --implicit g": "gbn gbn2",
            "erg eval --box ": "system",
            "erg groups --by ": "residue molecule",
            "erg eval --shard ": "slurm",
            "erg eval --frames ": "",
            "erg eval --cutoff ": "",
            "erg mc --freeze ": "",
            "erg eval ": "FILES",
            "erg eval --forces ": "FILES",
            "erg matrix --states ": "FILES",
            "erg status --socket ": "FILES",
            "ergd --config ": "FILES",
            "ergd --engine ": "gpu cpu",
            "no-such-program ": "",
        }
        self.assertEqual(dict(zip(cases, offers(*cases), strict=True)), {k: set(v.split()) for k, v in cases.items()})

    def test_the_tab_key_works_in_a_real_shell(self) -> None:
        folder = new_folder()
        (folder / "my runs").mkdir()
        (folder / "my runs/it's (1).xml").touch()
        typed = {
            "erg ev\tmy\tit\t--vir\t": ["eval", "my runs/it's (1).xml", "--virial"],
            'erg info "my r\ti\t': ["info", "my runs/it's (1).xml"],
            "erg eval --precision=d\t--method lj\t": ["eval", "--precision=double", "--method", "ljpme"],
            "erg eval --box=\t": ["eval", "--box=system"],
            "erg matrix --states=my\t\t": ["matrix", "--states=my runs/it's (1).xml"],
            "ergd --en\tc\t": ["--engine", "cpu"],
        }
        keys = (
            f'source {prefix()}/share/bash-completion/completions/erg; keep() {{ shift; (IFS=,; echo "$*") >>kept; }}\n'
        )
        keys += "".join(f"{line}\x01keep \n" for line in typed) + "exit\n"
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "wb", buffering=0) as keyboard, os.fdopen(theirs, "rb") as terminal:
            keyboard.write(keys.encode())
            variables = environment(PATH=f"{prefix()}/bin:{os.defpath}", HOME=folder, INPUTRC="/dev/null", TERM="dumb")
            shell = ["bash", "--norc", "-i"]
            subprocess.run(
                shell,
                stdin=terminal,
                capture_output=True,
                cwd=folder,
                env=variables,
                start_new_session=True,
                timeout=60,
            )
        self.assertEqual([line.split(",") for line in (folder / "kept").read_text().splitlines()], list(typed.values()))
