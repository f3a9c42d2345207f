"""A named pipe that only its user can open. It carries messages, and an empty one ends a side."""

import sys

assert sys.platform == "win32"

import ctypes
import hashlib
import os
import socket
import time
from ctypes import byref, c_void_p, wintypes
from functools import cache
from multiprocessing.connection import PipeConnection

from agentls_protocol.system.bridge import CHUNK_BYTES, Bridge
from agentls_protocol.system.win32 import (
    OPEN_EXISTING,
    close_handle,
    create_file,
    function,
    held,
    local_free,
)

BUSY_SECONDS = 10
_READ_WRITE, _OVERLAPPED, _IDENTIFY_ONLY = 0xC000_0000, 0x4000_0000, 0x0011_0000
_DUPLEX, _FIRST_INSTANCE = 3, 0x0008_0000
_MESSAGES, _READ_MESSAGES, _LOCAL_ONLY, _ANY_NUMBER = 4, 2, 8, 255
_ERROR_PIPE_BUSY = 231
_TOKEN_QUERY, _TOKEN_USER, _KERNEL_OBJECT, _OWNER = 8, 1, 6, 1

_create_pipe = function("kernel32", "CreateNamedPipeW", "suuuuuup>p")
_set_state = function("kernel32", "SetNamedPipeHandleState", "pppp>u")
_open_token = function("advapi32", "OpenProcessToken", "pup>u")
_token_information = function("advapi32", "GetTokenInformation", "pupup>u")
_sid_to_text = function("advapi32", "ConvertSidToStringSidW", "pp>u")
_security_of = function("advapi32", "GetSecurityInfo", "puuppppp>u", checked=False)
_parse_rules = function(
    "advapi32", "ConvertStringSecurityDescriptorToSecurityDescriptorW", "supp>u"
)
_is_elevated = function("shell32", "IsUserAnAdmin", ">u", checked=False)


class _Security(ctypes.Structure):
    _fields_ = (("size", wintypes.DWORD), ("rules", c_void_p), ("inherited", wintypes.BOOL))


class Foreign(Exception):
    """The pipe is another user's."""


def name_of(path: str) -> str:
    """The pipe that stands for a socket at `path`."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:32]
    return rf"\\.\pipe\agentls-{digest}"


def create(name: str, *, first: bool) -> int:
    """An instance for one client. The `first` fails if somebody else has taken the name."""
    # Or a program that is not elevated could have an elevated daemon run its commands.
    label = "S:(ML;;NWNR;;;HI)" if _is_elevated() else ""
    rules = c_void_p()
    _parse_rules(f"O:{_user()}D:P(A;;GA;;;{_user()}){label}", 1, byref(rules), None)
    try:
        access = _DUPLEX | _OVERLAPPED | (_FIRST_INSTANCE if first else 0)
        mode = _MESSAGES | _READ_MESSAGES | _LOCAL_ONLY
        security = _Security(ctypes.sizeof(_Security), rules, False)
        sizes = (_ANY_NUMBER, CHUNK_BYTES, CHUNK_BYTES, 0)
        return int(_create_pipe(name, access, mode, *sizes, byref(security)))
    finally:
        local_free(rules)


def connect(name: str) -> socket.socket:
    """Raises `Foreign` or `OSError`."""
    handle = _open(name)
    try:
        if _owner(handle) != _user():
            raise Foreign
        _set_state(handle, byref(wintypes.DWORD(_READ_MESSAGES)), None, None)
    except BaseException:
        close_handle(handle)
        raise
    return as_socket(handle)


def as_socket(handle: int) -> socket.socket:
    """Takes the handle over."""
    pipe: PipeConnection[bytes, bytes] = PipeConnection(handle)
    return Bridge(pipe.recv_bytes, pipe.send_bytes, pipe.close).socket


def _open(name: str) -> int:
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            flags = _OVERLAPPED | _IDENTIFY_ONLY  # Whoever listens cannot act as us.
            return int(create_file(name, _READ_WRITE, 0, None, OPEN_EXISTING, flags, None))
        except OSError as error:
            if error.winerror != _ERROR_PIPE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def _owner(handle: int) -> str:
    owner, rules = c_void_p(), c_void_p()
    unwanted = (None, None, None)
    if code := _security_of(handle, _KERNEL_OBJECT, _OWNER, byref(owner), *unwanted, byref(rules)):
        raise ctypes.WinError(code)
    try:
        return _text_of(owner)
    finally:
        local_free(rules)


@cache
def _user() -> str:
    token, found = wintypes.HANDLE(), ctypes.create_string_buffer(256)
    _open_token(wintypes.HANDLE(-1), _TOKEN_QUERY, byref(token))  # -1 is this process.
    with held(token.value or 0):
        _token_information(token, _TOKEN_USER, found, len(found), byref(wintypes.DWORD()))
    return _text_of(c_void_p.from_buffer(found))


def _text_of(sid: c_void_p) -> str:
    text = wintypes.LPWSTR()
    _sid_to_text(sid, byref(text))
    try:
        return text.value or ""
    finally:
        local_free(text)
