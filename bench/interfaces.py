#!/usr/bin/env python3
"""Times each operation through each interface, and gives what the socket, Python and the command cost beside C.

It needs NumPy, and the package erg on $PYTHONPATH.
"""

import argparse
import itertools
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import BenchError, Daemon, add_folder_options, failing_alone, find_cases, run_script, start_daemon, verdict
from loops import Connection, Loops, echo_of, pack, start_echo, unpack
from operations import LEGEND, OPERATIONS, Subject, Work

import erg

CASES = ("hostguest-vacuum", "dhfr-pme")
PRECISIONS = ("mixed", "double")
ROUNDS = 5
MOST_BUSY_US = 1000  # A longer call varies by more than the target, and so gets no verdict.
CALL_LIMIT_S = 10
SOCKET_TARGET_US = 25
PYTHON_TARGET_US = 1.5
PYTHON_TARGET_FOR = ("energy", "forces", "trial")
COMMAND_SHARE = 4  # The command gets so many times the seconds, to stand out from its start.
PRINTING_US = 0.002  # a guess, for each byte of a binary reply
HEADINGS = (
    "C",
    "Python",
    "adds",
    f"under {PYTHON_TARGET_US}",
    "socket",
    "nng echo",
    "adds",
    "floor",
    f"under {SOCKET_TARGET_US}",
    "command",
    "times C",
    "start ms",
)

Way = Callable[[int], Any]  # the microseconds of each of so many calls


def row(operation: str, *cells: object) -> None:
    print(f"{operation:<11}" + "".join(f"{cell!s:>11}" for cell in cells), flush=True)


def time_python(work: Work, count: int) -> list[float]:
    times, clock, function = [], time.perf_counter_ns, work.python
    for given in itertools.islice(itertools.cycle(work.inputs), count):
        began = clock()
        function(given)
        times.append(clock() - began)
    return [ns / 1000 for ns in times]


@dataclass(frozen=True)
class Bench:
    daemon: Daemon
    loops: Loops
    socket: Connection
    echo: Connection
    seconds: float
    pick: Callable[[list[float]], float]  # of the rounds' medians

    def by_turns(self, ways: list[Way]) -> list[float]:
        """Rounds of each in turn, so that all meet the same host. A call as long as a round is not warmed up for."""
        once = [max(float(way(1)[0]), 1) / 1e6 for way in ways]
        rounds = min(math.ceil(self.seconds / max(once)), ROUNDS)
        medians: list[list[float]] = [[] for _ in ways]
        for _, (k, way) in itertools.product(range(rounds), enumerate(ways)):
            count = int(self.seconds / rounds / once[k])
            medians[k].append(float(np.median(way(count + 1)[min(count, 1) :])))
            once[k] = medians[k][-1] / 1e6
        return [self.pick(each) for each in medians]

    def command_seconds(self, words: list[object]) -> float:
        """The least of the runs that there is time for."""
        command = [str(word) for word in (self.daemon.program, *words, "--socket", self.daemon.socket)]
        times: list[float] = []
        while sum(times) < COMMAND_SHARE * self.seconds:
            began = time.perf_counter()
            done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
            times.append(time.perf_counter() - began)
            if done.returncode:
                raise BenchError(done.stderr.strip())
        return min(times)

    def time_command(self, work: Work, precision: str, c_us: float, reply_bytes: int) -> list[str]:
        """What each call's worth adds to a run of one, whose output is thrown away."""
        if not work.command:
            return ["-"] * 3
        guess_us = c_us + PRINTING_US * reply_bytes
        calls = max(min(int(1e6 * COMMAND_SHARE * self.seconds / guess_us) + 1, work.most_calls), 2)
        one, many = (self.command_seconds([*work.command(count), "--precision", precision]) for count in (1, calls))
        each_us = 1e6 * (many - one) / (calls - 1)
        if each_us <= 0:  # lost in the noise of its start
            return ["?", "?", f"{1e3 * one:.0f}"]
        return [f"{each_us:,.1f}", f"{each_us / c_us:.2f}", f"{1e3 * one:.0f}"]

    def check(self, work: Work, in_c: Way, reply: bytes) -> None:
        in_c(1)
        head, data = unpack(reply)
        by_socket = np.frombuffer(data, np.float64, 1, head[work.reply_key].get("offset", 0))
        answers = [float(np.ravel(each)[0]) for each in (work.answer, by_socket, work.python(work.inputs[0]))]
        if len(set(answers)) > 1 or not math.isfinite(answers[0]):
            raise BenchError(f"C, the socket and Python gave {answers}")

    def measure(self, name: str, subject: Subject, system: erg.System, model: str) -> None:
        work = OPERATIONS[name](subject, system)
        handle = self.socket.ask("open", model=model, precision=system.precision, **work.opening)["handle"]

        def in_c(count: int) -> Any:
            return self.loops.time(work.function, system._open().pointer, work.calls, count)

        try:
            if work.setting_up:
                self.socket.ask(work.setting_up, handle=handle, positions=subject.frame)
            bodies = [pack({**message, "handle": handle}) for message in work.messages]
            reply = self.socket.exchange(bodies[0])
            self.check(work, in_c, reply)
            c_us = in_c(1)[0]
            echoes = [echo_of(body, reply) for body in bodies]
            ways: list[Way] = [in_c, lambda count: time_python(work, count)]
            ways += [lambda count: self.socket.time(bodies, count), lambda count: self.echo.time(echoes, count)]
            busy_us = min(round(c_us), MOST_BUSY_US)
            late_echoes = [echo_of(body, reply, busy_us) for body in bodies]
            ways.append(lambda count: self.echo.time(late_echoes, count))
            c, python, socket, echo, late = self.by_turns(ways)
            added, command = socket - echo - c, ["?"] * 3
            with failing_alone(f"{name}'s command"):
                command = self.time_command(work, system.precision, c, len(reply))
            cells = [f"{us:,.1f}" for us in (c, python, python - c)]
            cells.append(verdict(python - c < PYTHON_TARGET_US) if name in PYTHON_TARGET_FOR else "-")
            cells += [f"{us:,.1f}" for us in (socket, echo, added, late - echo - busy_us)]
            cells.append(verdict(added < SOCKET_TARGET_US) if c < MOST_BUSY_US else "-")
            row(name, *cells, *command)
        finally:
            if self.daemon.lives:
                self.socket.ask("release", handle=handle)

    def measure_all(self, subject: Subject, precision: str, operations: list[str]) -> None:
        """Takes them off the list, until it is empty or the daemon has died."""
        print(f"\n{subject.name}, {subject.atoms:,} atoms, {precision} precision")
        row("operation", *HEADINGS)
        opened: dict[Path, tuple[erg.System, str]] = {}
        with ExitStack() as stack:
            while operations and self.daemon.lives:
                with failing_alone(name := operations.pop(0)):
                    file = subject.file_with_lambda if name == "matrix" else subject.file
                    if file not in opened:
                        system = stack.enter_context(erg.System(file, precision=precision, socket=self.daemon.socket))
                        opened[file] = system, stack.enter_context(erg.Client(self.daemon.socket)).load(system.model)
                    self.measure(name, subject, *opened[file])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engine", choices=["gpu", "cpu"])
    add("--case", action="append", help=f"may be repeated, as may the next two (default: {', '.join(CASES)})")
    add("--operation", action="append", choices=OPERATIONS, help="only this one")
    add("--precision", action="append", choices=PRECISIONS, help="only this one")
    add("--seconds", type=float, default=0.03, help="for each interface in each row (default: %(default)s)")
    add("--least", action="store_true", help="take the quickest round's median, for a host that is busy")
    add_folder_options(parser)
    arguments = parser.parse_args()
    cases, loops = find_cases(arguments), Loops(arguments.build)
    os.environ.setdefault("ERG_TIMEOUT", str(CALL_LIMIT_S))
    pick = min if arguments.least else statistics.median
    print(f"Microseconds a call\n{LEGEND}")
    print("The socket adds its time less those of C and of a bare nng echo of as many bytes.")
    print(
        "Its floor is what the echo loses by first being busy for C's time, in which the client's threads fall asleep."
    )
    print("The command's time is for each call's worth of a long run, and its start is a whole run of one.", flush=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        start_echo(loops, Path(folder) / "echo") as echo,
        ExitStack() as stack,
    ):

        def start() -> Bench:
            daemon = stack.enter_context(start_daemon(arguments.build, arguments.engine))
            print(daemon.device)
            return Bench(daemon, loops, Connection(loops, daemon.socket), echo, arguments.seconds, pick)

        bench = start()
        for name in arguments.case or CASES:
            with failing_alone(name):
                if name not in cases:
                    raise BenchError("not found: give its parent folder with --reference")
                subject = Subject(cases[name], Path(folder))
                for precision in arguments.precision or PRECISIONS:
                    operations = list(arguments.operation or OPERATIONS)
                    while operations:
                        bench = bench if bench.daemon.lives else start()
                        bench.measure_all(subject, precision, operations)


if __name__ == "__main__":
    run_script(main)
