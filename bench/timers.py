"""Timers that are set up ahead, many at once, and measure when told: `erg bench --hold` and `openmm-timer --hold`."""

import json
import select
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from harness import BenchError, peer_environment
from timing import cores

MEASURE_LIMIT_S = 120
EXIT_LIMIT_S = 10


class Timer:
    def __init__(self, command: Sequence[object]) -> None:
        self.command = [str(word) for word in command]
        self.process: subprocess.Popen[bytes] | None = None
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (end() closes it)
        self.failure = "there was no time to start it"

    def start(self, deadline: float, env: dict[str, str]) -> None:
        """Returns once it is ready, or has failed, which go() then reports."""
        if time.monotonic() > deadline:
            return
        try:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(self.command, bufsize=0, stdin=pipe, stdout=pipe, stderr=self.log, env=env)
            self.read_line(deadline - time.monotonic())
            self.failure = ""
        except (BenchError, OSError) as error:
            self.failure = str(error)

    def read_line(self, seconds: float) -> bytes:
        assert self.process and self.process.stdout
        if not select.select([self.process.stdout], [], [], max(seconds, 0))[0]:
            self.process.kill()
            self.process.wait()
            raise BenchError(f"{self.command[0]} took too long")
        if line := self.process.stdout.readline():
            return line
        status = self.process.wait()
        self.log.seek(0)
        raise BenchError(f"{self.command[0]} ended with status {status}: {self.log.read().strip()}")

    def go(self) -> None:
        if self.failure or not self.process:
            raise BenchError(self.failure)
        cast("IO[bytes]", self.process.stdin).write(b"\n")

    def figures(self) -> Any:
        return json.loads(self.read_line(MEASURE_LIMIT_S))

    def dismiss(self) -> None:
        """One that is ready then leaves by itself, which an MPS server asks of its clients."""
        if self.process:
            cast("IO[bytes]", self.process.stdin).close()
            if self.failure:
                self.process.kill()

    def end(self, deadline: float) -> None:
        if self.process:
            with self.process, suppress(subprocess.TimeoutExpired):
                try:
                    self.process.wait(max(deadline - time.monotonic(), 0))
                finally:
                    self.process.kill()
        self.log.close()


@contextmanager
def ready_timers(commands: Sequence[Sequence[object]], patience: float, **variables: str) -> Iterator[list[Timer]]:
    """A core starts one at a time, from the last, which should be the slowest."""
    timers, pool = [Timer(command) for command in commands], ThreadPoolExecutor(cores())
    deadline, env = time.monotonic() + patience, peer_environment() | variables
    try:
        list(pool.map(lambda timer: timer.start(deadline, env), reversed(timers)))
        yield timers
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for timer in timers:
            timer.dismiss()
        pool.shutdown()
        deadline = time.monotonic() + EXIT_LIMIT_S
        for timer in timers:
            timer.end(deadline)
