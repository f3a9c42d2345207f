"""The shell that runs commands: bash, or on Windows Git Bash and else PowerShell. Also git."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

# Windows has no list of arguments, and each shell splits a command line in its own way. A
# variable arrives as it was judged.
_VARIABLE = "AGENTLS_COMMAND"
_POWERSHELL = (
    "[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); "
    "$ProgressPreference = 'SilentlyContinue'; "
    f"Invoke-Expression ($env:{_VARIABLE} + [char]10 + "
    "'if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }')"
)


class Shell(NamedTuple):
    name: str
    """As the model is told."""
    argv: tuple[str, ...]
    is_bash: bool = True
    by_variable: bool = False

    def running(self, script: str) -> tuple[list[str], dict[str, str]]:
        """What to start, and the variables to add."""
        if self.by_variable:
            return list(self.argv), {_VARIABLE: script}
        return [*self.argv, script], {}

    def in_folder(self, folder: Path, script: str) -> str:
        if self.is_bash:
            return f"cd -- {shlex.quote(folder.as_posix())} || exit; {script}"
        quoted = re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", str(folder))  # Curly quotes count too.
        return f"Set-Location -LiteralPath '{quoted}' -ErrorAction Stop\n{script}"


def git_bash(program: str) -> Shell:
    argv = (program, "--norc", "-c", f'eval -- "${_VARIABLE}"')
    return Shell("bash (Git Bash; write paths as C:/dir/file)", argv, by_variable=True)


def powershell(program: str) -> Shell:
    argv = (program, "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL)
    name = "PowerShell 7" if program.endswith("pwsh.exe") else "PowerShell 5.1 (it has no &&)"
    return Shell(name, argv, is_bash=False, by_variable=True)


if sys.platform == "win32":
    import winreg

    _PROGRAMS = os.environ.get("PROGRAMFILES", r"C:\Program Files")

    def _of_git(program: str) -> str | None:
        gits = [rf"{_PROGRAMS}\Git", os.path.expanduser(r"~\scoop\apps\git\current")]
        for hive in (winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER):
            with suppress(OSError), winreg.OpenKey(hive, r"SOFTWARE\GitForWindows") as key:
                gits.insert(0, winreg.QueryValueEx(key, "InstallPath")[0])
        return next(filter(os.path.isfile, (rf"{git}\bin\{program}" for git in gits)), None)

    def find_git() -> str | None:
        return _of_git("git.exe")

    def program_name(word: str) -> str:
        name = re.split(r"[/\\]", word)[-1].lower()
        return re.sub(r"\.(exe|com|cmd|bat|ps1)$", "", name)

    @cache  # The policy, the model and the command must all mean the same one.
    def command_shell() -> Shell:
        if bash := _of_git("bash.exe"):
            return git_bash(bash)
        if os.path.isfile(newer := rf"{_PROGRAMS}\PowerShell\7\pwsh.exe"):
            return powershell(newer)
        windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
        return powershell(rf"{windows}\System32\WindowsPowerShell\v1.0\powershell.exe")

    def hook_shell() -> Shell:
        return command_shell()

else:
    # Not the PATH, where a project's folder could supply the program.
    _BASH_FOLDERS = "/bin:/usr/bin:/usr/local/bin:/run/current-system/sw/bin"
    _GIT_FOLDERS = "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin"

    def find_git() -> str | None:
        return shutil.which("git", path=_GIT_FOLDERS)

    def program_name(word: str) -> str:
        """The program that a command's first word names."""
        return word.rpartition("/")[2]

    @cache
    def command_shell() -> Shell:
        bash = shutil.which("bash", path=_BASH_FOLDERS)
        # Without --norc, bash reads ~/.bashrc when it takes itself to be started by sshd.
        return Shell("bash", (bash, "--norc", "-c", "--") if bash else ("/bin/sh", "-c", "--"))

    def hook_shell() -> Shell:
        return Shell("sh", ("/bin/sh", "-c"))
