"""Requests that do not block.

The library writes into a request's arrays for as long as it is in flight, and Ctrl-C may come between any two steps
here. So a request is listed before the library gets it, and only the library's own count takes it off the list.
"""

import contextlib
import ctypes
import os
import time
from typing import Any

from erg import _convert, _errors
from erg._convert import Values
from erg._core import call, call_and_keep
from erg._energies import Energies, finished
from erg._library import c
from erg._results import Evaluation


class Pending:
    """A request that System.submit() has started. Requests end in the order in which they were submitted."""

    def __init__(self, system: "Submitting", request: Any, answer: Evaluation) -> None:
        self._system, self._request, self._answer = system, request, answer
        self._process = os.getpid()
        self._ended = self._last_look_succeeded = False
        self._frames_done = 0
        self._error: tuple[str, str] | None = ("cancelled", "the request was cancelled")

    def done(self) -> bool:
        """Moves the system's requests on without sleeping, and tells whether this one has ended."""
        if not self._ended:
            self._system.fileno()  # Only a poll that knows of the descriptor sets it to wake.
        while not self._ended and self._system._look(self, c.poll):
            pass
        return self._ended

    def result(self, timeout: float | None = None) -> Evaluation:
        """Waits for the answer, or raises the request's error. After a timeout or Ctrl-C it is still in flight."""
        began = time.monotonic()
        limit = None if timeout is None else _convert.milliseconds(timeout)
        while not self._ended:
            spent = int(1000 * (time.monotonic() - began))
            self._system._look(self, c.wait, -1 if limit is None else max(limit - spent, 0))
        if self._error:
            raise _errors.make(*self._error)
        return finished(self._answer)

    @property
    def frames_done(self) -> int:
        """How many frames, from the first, had their answers at the last done(), result() or cancel()."""
        return self._frames_done

    def partial(self) -> Evaluation:
        """The answers of those frames, also after an error."""
        lone = not self._answer.energy.ndim
        return self._answer._map(lambda array: (array[None] if lone else array)[: self._frames_done])


class Submitting(Energies):
    _has_descriptor = False

    def submit(
        self,
        positions: Values,
        boxes: Values = None,
        *,
        forces: bool = False,
        virial: bool = False,
        terms: bool = False,
        derivatives: bool = False,
        parameters: Values = None,
    ) -> Pending:
        """Starts what evaluate() does, on a copy of the arrays, and returns at once."""
        request, answer = self._request(positions, boxes, parameters, (forces, virial, terms, derivatives), copies=True)
        pending = Pending(self, request, answer)
        with self._resource:
            handle = self._open()
            self._settle()
            try:
                self._in_flight.append(pending)
                call(c.submit, handle, ctypes.byref(request))
            finally:
                if len(self._in_flight) > call(c.pending, handle):
                    self._in_flight.pop()
        return pending

    def _settle(self) -> None:
        """Takes the requests that have ended off the list."""
        while len(self._in_flight) > call(c.pending, self._resource):
            oldest = self._in_flight[0]
            if oldest._process != os.getpid():
                oldest._error = "cancelled", "the request belongs to the process that submitted it"
            elif oldest._last_look_succeeded:
                oldest._error, oldest._frames_done = None, oldest._request.frames
            oldest._ended = True
            self._in_flight.popleft()

    def _look(self, wanted: Pending, function: Any, *timeout: int) -> bool:
        """Polls or waits for the oldest request, and tells whether it has ended."""
        with self._resource:
            handle = self._open()
            self._settle()
            if wanted._ended:
                return True
            oldest, count = self._in_flight[0], len(self._in_flight)
            try:
                oldest._last_look_succeeded = False
                call_and_keep(vars(oldest), {"_last_look_succeeded": True}, function, handle, *timeout)
            except _errors.Error as error:
                if call(c.pending, handle) == count:
                    raise
                oldest._error = error.code, str(error)
            finally:
                if call(c.pending, handle) in (0, count):
                    oldest._frames_done = call(c.progress, handle)
                self._settle()
            self._quiet_descriptor()
            return bool(oldest._ended)

    def _quiet_descriptor(self) -> None:
        if self._has_descriptor and not self._in_flight:
            with contextlib.suppress(_errors.InputError):
                self._call(c.poll)

    def cancel(self) -> None:
        """Ends every request in flight."""
        with self._resource:
            handle = self._open()
            self._settle()
            if not self._in_flight:
                return
            try:
                self._in_flight[0]._last_look_succeeded = False
                call(c.cancel, handle)
            finally:
                self._in_flight[0]._frames_done = call(c.progress, handle)
                self._settle()
            self._quiet_descriptor()

    def fileno(self) -> int:
        """For select() or an event loop. Once done() has given False, it turns readable when there is more to do."""
        self._has_descriptor = True
        return int(self._call(c.descriptor))
