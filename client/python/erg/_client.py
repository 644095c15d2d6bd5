"""Daemons."""

import ctypes
import json
import os
from typing import Any

from erg import _convert
from erg._convert import FilePath
from erg._core import call
from erg._library import DEFINES, Closable, c, call_for_bytes, owner, text
from erg._model import Model


class Client(Closable):
    """A connection to a daemon, which is started if need be. A System makes its own.

    `socket` names the daemon, and `engine` is "gpu" or "cpu". The attributes of those names say what was found.
    """

    def __init__(self, socket: FilePath | None = None, engine: str | None = None) -> None:
        self._resource = owner(c.disconnect, fragile=True)
        path = None if socket is None else _convert.path(socket)
        call(c.connect, self._resource.slot, path, None if engine is None else text(engine).lower())
        self.socket: str = os.fsdecode(call(c.socket, self._resource))
        self.engine: str = call(c.engine, self._resource).decode()

    def status(self) -> dict[str, Any]:
        """What `erg status --json` prints."""
        return dict(json.loads(call_for_bytes(c.daemon_status, self._resource)))

    def load(self, model: Model) -> str:
        """Leaves a model in the daemon, for programs that speak its protocol, and returns its id."""
        name = ctypes.create_string_buffer(int(DEFINES["ID_SIZE"]))
        call(c.load, self._resource, model._resource, name)
        return name.value.decode()

    def unload(self, model_id: str) -> None:
        call(c.unload, self._resource, text(model_id))
