"""Calling the Windows API."""

import sys

assert sys.platform == "win32"

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import wintypes
from typing import Any

INVALID_HANDLE = wintypes.HANDLE(-1).value
OPEN_EXISTING = 3
_LETTERS: dict[str, Any] = {"p": ctypes.c_void_p, "u": wintypes.DWORD, "s": wintypes.LPCWSTR}


class Overlapped(ctypes.Structure):
    _fields_ = (
        ("status", ctypes.c_void_p),
        ("transferred", ctypes.c_void_p),
        ("offset", ctypes.c_uint64),
        ("event", wintypes.HANDLE),
    )


def function(
    library: str, name: str, signature: str, *, checked: bool = True
) -> Callable[..., Any]:
    """In `signature`, such as `su>p`, p is a pointer or handle, u a number and s a string.

    A `checked` function raises `OSError` when it returns zero or an invalid handle.
    """
    arguments, _, result = signature.partition(">")
    native = ctypes.WinDLL(library, use_last_error=True)[name]
    native.argtypes, native.restype = [_LETTERS[each] for each in arguments], _LETTERS[result]

    def call(*values: object) -> Any:
        outcome = native(*values)
        if checked and (not outcome or outcome == INVALID_HANDLE):
            raise ctypes.WinError(ctypes.get_last_error())
        return outcome

    return call


close_handle = function("kernel32", "CloseHandle", "p>u")
create_file = function("kernel32", "CreateFileW", "suupuup>p")
local_free = function("kernel32", "LocalFree", "p>p", checked=False)


@contextmanager
def held(handle: int) -> Iterator[int]:
    try:
        yield handle
    finally:
        close_handle(handle)
