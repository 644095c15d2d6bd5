"""liberg's errors as exceptions."""

from erg._library import ENUMS


class Error(Exception):
    """A call of liberg has failed. The text is the library's message, and `code` names the error, as in "box"."""

    code = ""


class InputError(Error, ValueError):
    """Arguments, a model or a box that make no sense, or that are past a limit."""


class FileError(Error, OSError):
    """A file that cannot be read, or is malformed."""


class UnsupportedError(Error, NotImplementedError):
    """A force or an option that ergd does not compute."""


class DaemonError(Error, ConnectionError):
    """No suitable daemon, or one that did not come back."""


class TimeLimitError(Error, TimeoutError):
    """The time given ran out."""


class CancelledError(Error):
    """The request was cancelled."""


_CLASSES: dict[str, type[Error]] = {
    **dict.fromkeys(["argument", "model", "box", "limit", "unknown"], InputError),
    "file": FileError,
    "unsupported": UnsupportedError,
    "daemon": DaemonError,
    "timeout": TimeLimitError,
    "cancelled": CancelledError,
}
# Where a message says what to do in C or with the command.
_ADVICE = {
    "with --names FILE or erg_model_read_names()": "as `names` or to Model.read_names()",
    "with erg_wait()": "with result()",
    "erg's --box": "with ignore_boxes=True",
}
_CODES = {value: name.removeprefix("e_") for name, value in ENUMS["error"].items()}


def make(code: str, message: str) -> Error:
    error = _CLASSES.get(code, Error)(message)
    error.code = code
    return error


def from_code(number: int, message: bytes) -> Error:
    """The extension calls this."""
    text = message.decode(errors="backslashreplace")
    for elsewhere, here in _ADVICE.items():
        text = text.replace(elsewhere, here)
    return make(_CODES[number], text)
