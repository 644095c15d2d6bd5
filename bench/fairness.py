#!/usr/bin/env python3
"""Measures what the clients of one ergd cost each other, and says which of its targets for that are met."""

import argparse
import json
import multiprocessing
import os
import random
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BenchError, Case, Daemon, add_folder_options, find_cases, row, run_script, start_daemon, verdict
from liberg import Batch, Library

SMALL, LARGE = "ala2-vacuum", "dhfr-pme"
NEIGHBOUR_P99_US = 50
SHARE = (0.45, 0.55)
CANCEL_US = 1000
CHURN_PER_SECOND = 100
CHURN_COST = 0.05
CHURN_TAIL = 2
IDLE_CLIENTS = 1000

USERS = 61001, 61002
BATCH_FRAMES = {LARGE: 64, "t4l-obc": 64, "lj-fluid": 512, "ala2-obc": 16384}
CANCELS = 200
CHURN_ROUNDS = 3
START_LIMIT_S = 120

Step = Callable[[], None]


@dataclass(frozen=True)
class Bench:
    cases: dict[str, Case]
    library: Library
    daemon: Daemon
    seconds: float

    def case(self, name: str) -> Case:
        if name not in self.cases:
            raise BenchError(f"{name} was not found: give its parent folder with --reference")
        return self.cases[name]

    def batch(self, name: str, frames: int | None = None, scale: float = 1) -> Batch:
        return Batch(self.library, self.case(name), frames or BATCH_FRAMES[name], scale)

    def time(self, name: str, *options: object) -> Any:
        files = self.case(name).files
        return json.loads(self.daemon.erg("bench", *files, "--json", "--seconds", self.seconds, *options))

    def status(self) -> Any:
        return json.loads(self.daemon.erg("status", "--json"))

    def saturating(self, batch: Batch, clients: int, user: int | None = None) -> AbstractContextManager[None]:
        def prepare() -> Step:
            if user:
                os.setuid(user)
            handle = batch.open(self.daemon.socket)
            return lambda: batch.evaluate(handle)

        return repeating(prepare, clients)


@contextmanager
def repeating(prepare: Callable[[], Step], count: int) -> Iterator[None]:
    """Processes that each prepare a step, and repeat it until the block ends."""
    context = multiprocessing.get_context("fork")
    ready = context.Barrier(count + 1)

    def repeat() -> None:
        step = prepare()
        ready.wait()
        while True:
            step()

    processes = [context.Process(target=repeat, daemon=True) for _ in range(count)]
    for process in processes:
        process.start()
    try:
        ready.wait(START_LIMIT_S)
        yield
        if not all(process.is_alive() for process in processes):
            raise BenchError("a client in the background failed")
    finally:
        for process in processes:
            process.kill()
            process.join()


def percentiles(figures: Any) -> list[str]:
    return [f"{figures[key]:.1f}" for key in ("p50_us", "p99_us", "p999_us")]


def neighbour(bench: Bench) -> None:
    """Microseconds for ala2-vacuum beside clients with batches of DHFR, whole or with all atoms in one spot"""
    row("beside", "p50", "p99", "p99.9", "DHFR/s", "alone", f"p99 < {NEIGHBOUR_P99_US}")
    row("nothing", *percentiles(bench.time(SMALL)))
    for label, clients, scale in ("1 client", 1, 1), ("4 clients", 4, 1), ("1 piled", 1, 0):
        with bench.saturating(bench.batch(LARGE, scale=scale), clients):
            alone, _ = large_rate(bench, lambda: time.sleep(bench.seconds))
            beside, figures = large_rate(bench, lambda: bench.time(SMALL))
        rates = f"{beside:,.0f}", f"{alone:,.0f}"
        row(label, *percentiles(figures), *rates, verdict(figures["p99_us"] < NEIGHBOUR_P99_US))


def large_rate(bench: Bench, action: Callable[[], Any]) -> tuple[float, Any]:
    """The frames a second of the handles that are open throughout, and the action's result."""
    before, began = sum(handle["frames"] for handle in bench.status()["open_handles"]), time.monotonic()
    result = action()
    atoms = bench.case(LARGE).atoms
    after = sum(handle["frames"] for handle in bench.status()["open_handles"] if handle["atoms"] == atoms)
    return (after - before) / (time.monotonic() - began), result


def user_rates(bench: Bench, loads: dict[int, tuple[str, int]]) -> dict[int, dict[str, float]]:
    """Each user's frames and busy time a second, with those cases and numbers of clients."""
    with ExitStack() as stack:
        for user, (name, clients) in loads.items():
            stack.enter_context(bench.saturating(bench.batch(name), clients, user))
        time.sleep(0.1)
        before = {user["uid"]: user for user in bench.status()["users"]}
        began = time.monotonic()
        time.sleep(bench.seconds)
        after = {user["uid"]: user for user in bench.status()["users"]}
        elapsed = time.monotonic() - began
    return {user: {k: (after[user][k] - before[user][k]) / elapsed for k in ("frames", "busy_s")} for user in loads}


def shares(bench: Bench) -> None:
    """Two users' shares of the workers' time, and the frames a second that each keeps of its rate alone"""
    if os.geteuid():
        print("needs root, to run clients as two users")
        return
    row("case x clients", "against", "share", "other's", "keeps", "other keeps", "engine busy", "45% to 55%")
    for pair in (
        ((LARGE, 1), (LARGE, 1)),
        ((LARGE, 1), (LARGE, 8)),
        (("t4l-obc", 1), (LARGE, 4)),
        (("lj-fluid", 4), (LARGE, 2)),
        (("ala2-obc", 4), ("t4l-obc", 2)),
    ):
        loads = dict(zip(USERS, pair, strict=True))
        alone = {user: user_rates(bench, {user: load})[user] for user, load in loads.items()}
        both = user_rates(bench, loads)
        busy = sum(rates["busy_s"] for rates in both.values())
        parts = [both[user]["busy_s"] / busy for user in USERS]
        kept = [both[user]["frames"] / alone[user]["frames"] for user in USERS]
        figures = (f"{value:.1%}" for value in (*parts, *kept, busy))
        row(*(f"{name} x{n}" for name, n in pair), *figures, verdict(SHARE[0] <= parts[0] <= SHARE[1]))


def cancel(bench: Bench) -> None:
    """Microseconds from erg_cancel() until no worker is left on a long batch"""
    row("case", "median", "p99", "slowest", f"p99 < {CANCEL_US}")
    moments = random.Random(1)
    for name in BATCH_FRAMES:
        batch, times = bench.batch(name), []
        handle = batch.open(bench.daemon.socket)
        for _ in range(CANCELS):
            bench.library.call("submit", handle, batch.request)
            until = time.perf_counter() + moments.uniform(0, 500e-6)
            while time.perf_counter() < until and not bench.library.call("poll", handle):
                pass
            began = time.perf_counter()
            bench.library.call("cancel", handle)
            times.append(1e6 * (time.perf_counter() - began))
        batch.close(handle)
        figures = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1], max(times)
        row(name, *(f"{value:.0f}" for value in figures), verdict(figures[1] < CANCEL_US))


def churning(bench: Bench) -> AbstractContextManager[None]:
    batch, processes = bench.batch(SMALL, 1), 2
    period = processes / CHURN_PER_SECOND

    def visit() -> None:
        handle = batch.open(bench.daemon.socket)
        batch.evaluate(handle)
        batch.close(handle)
        time.sleep(period - time.monotonic() % period)

    return repeating(lambda: visit, processes)


def churn(bench: Bench) -> None:
    """What 100 clients a second that connect, open, evaluate and leave cost a steady load; medians of three rounds"""
    row("load", "quiet /s", "churn /s", "cost", "quiet p99.9", "churn p99.9", f"cost < {CHURN_COST:.0%}", "tail < 2x")
    for name, clients in (SMALL, 1), (SMALL, 8), ("water-rf", 1), (LARGE, 1):
        runs: tuple[list[Any], list[Any]] = [], []
        for _ in range(CHURN_ROUNDS):
            runs[0].append(bench.time(name, "--clients", clients))
            with churning(bench):
                runs[1].append(bench.time(name, "--clients", clients))
        rates, tails = ([statistics.median(r[key] for r in side) for side in runs] for key in ("per_second", "p999_us"))
        cost = 1 - rates[1] / rates[0]
        figures = *(f"{rate:,.0f}" for rate in rates), f"{cost:.1%}", *(f"{tail:.1f}" for tail in tails)
        row(f"{name} x{clients}", *figures, verdict(cost < CHURN_COST), verdict(tails[1] < CHURN_TAIL * tails[0]))


def crowd(bench: Bench) -> None:
    """Microseconds for ala2-vacuum beside clients that are connected and idle"""
    row("idle clients", "p50", "p99", "p99.9", "ms an open")
    row(0, *percentiles(bench.time(SMALL)))
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    batch, began = bench.batch(SMALL, 1), time.perf_counter()
    handles = [batch.open(bench.daemon.socket) for _ in range(IDLE_CLIENTS)]
    each_ms = 1e3 * (time.perf_counter() - began) / IDLE_CLIENTS
    row(IDLE_CLIENTS, *percentiles(bench.time(SMALL)), f"{each_ms:.2f}")
    for handle in handles:
        batch.close(handle)


SECTIONS = {section.__name__: section for section in (neighbour, shares, cancel, churn, crowd)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=("gpu", "cpu"), help="The targets are set for an H100.")
    parser.add_argument("--section", action="append", choices=list(SECTIONS), help="only this one; may be repeated")
    parser.add_argument("--seconds", type=float, default=1, help="for each measurement (default: %(default)s)")
    add_folder_options(parser)
    arguments = parser.parse_args()
    build: Path = arguments.build
    with start_daemon(build, arguments.engine, socket_mode="0666") as daemon:
        daemon.socket.parent.chmod(0o755)
        bench = Bench(find_cases(arguments), Library(build), daemon, arguments.seconds)
        print(f"{bench.status()['device']}; mixed precision; {bench.seconds} s a measurement")
        for name in arguments.section or SECTIONS:
            print(f"\n{name}: {SECTIONS[name].__doc__}")
            SECTIONS[name](bench)
            daemon.await_idle()


if __name__ == "__main__":
    run_script(main)
