"""The parts of a machine that a sandboxed command must not see, and those that it needs."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agentls.system.paths import RULES, MacRules, account_home

MAX_SETTINGS_BYTES = 65_536

_SHARED_FOLDERS = ("/home", "/root", "/tmp", "/var/tmp", "/run", "/var/run")
_PERSONAL_VARIABLES = (
    *("HOME", "TMPDIR", "CARGO_HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"),
    *("XDG_STATE_HOME", "XDG_DATA_HOME"),
)
_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh"),
    *("/etc/ssl/private", "/etc/environment"),
)
_HOME_SECRETS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials"),
    *(".config/gcloud", ".config/gh", ".cargo/credentials.toml", ".cargo/credentials"),
)
_TOOLCHAINS = (
    *(".pyenv", ".virtualenvs", ".conda/envs", "miniconda3", "anaconda3", "miniforge3"),
    *(".local/bin", ".local/lib", ".local/pipx", ".local/share/pipx", ".local/share/virtualenvs"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".cache/pypoetry/virtualenvs"),
    *(".nvm", ".volta", ".bun", ".deno", ".local/share/fnm", ".local/share/pnpm"),
    *(".cache/node/corepack", ".cache/ms-playwright", ".rustup", ".asdf", ".tool-versions"),
    *(".local/share/mise", ".sdkman", ".gvm", ".rbenv", ".rvm", ".ghcup", ".opam", ".dotnet"),
    *(".nix-profile", ".config/git/ignore"),
)
_TOOLCHAIN_VARIABLES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "RUSTUP_HOME", "NVM_DIR", "GOROOT"),
    *("JAVA_HOME", "ANDROID_HOME", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"),
    *("SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "NPM_CONFIG_CAFILE", "npm_config_cafile"),
)
_SYSTEM_TOOLCHAINS = ("/run/current-system", "/run/opengl-driver", "/home/linuxbrew/.linuxbrew")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_SETTINGS = (
    *(".gitconfig", ".config/git/config", ".npmrc", ".yarnrc", ".yarnrc.yml", ".config/go/env"),
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
)
_CREDENTIAL = re.compile(rb"://[^/\s]*@|token|passw|pass\s*=|_auth|extraheader|secret", re.I)
_CACHES = (
    *(".npm/_cacache", ".yarn/berry/cache", ".local/share/pnpm/store", ".bun/install/cache"),
    *("go/pkg/mod", ".m2/repository", ".gradle/caches", ".gradle/wrapper", ".nuget/packages"),
    ".local/share/uv/python",
)
_IN_CACHE_HOME = ("pip", "uv", "go-build", "yarn")
_CACHE_VARIABLES = {
    **dict.fromkeys(("PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER"), ("",)),
    **dict.fromkeys(("GOCACHE", "GOMODCACHE", "NUGET_PACKAGES"), ("",)),
    **dict.fromkeys(("npm_config_cache", "NPM_CONFIG_CACHE"), ("_cacache",)),
    "GOPATH": ("pkg/mod",),
    "GRADLE_USER_HOME": ("caches", "wrapper"),
}

_ON_A_MAC = isinstance(RULES, MacRules)
_MAC_FOLDERS = ("/Users", "/Volumes", "/var/folders", "/var/root", "/cores")
_MAC_SECRETS = ("/Library/Keychains", "/etc/master.passwd", "/var/db/dslocal")
_MAC_HOME_SECRETS = ("Library/Keychains", "Library/Cookies")
_MAC_TOOLCHAINS = (
    *("Library/Python", "Library/pnpm", "Library/Java", "Library/Developer/Toolchains"),
    *("Library/Caches/ms-playwright", "Library/Caches/pypoetry/virtualenvs"),
    *("Library/Application Support/fnm", "Library/Android/sdk"),
)


class Host:
    def __init__(self, home: Path, env: Mapping[str, str], *, mac: bool = _ON_A_MAC) -> None:
        self._mac = mac
        self._env = env
        self._home = Path(os.path.realpath(env.get("HOME") or home))
        self._homes = existing([home, env.get("HOME", ""), account_home()])
        named = existing([env.get("CARGO_HOME", "")])
        self._cargo_homes = named or [home / ".cargo" for home in self._homes]

    def personal_folders(self) -> list[Path]:
        """Each is replaced by an empty, private one."""
        named = [self._env.get(name, "") for name in _PERSONAL_VARIABLES]
        folders = existing([*_SHARED_FOLDERS, *_MAC_FOLDERS * self._mac, *self._homes, *named])
        # Service accounts have homes such as / and /usr/sbin.
        return [f for f in folders if f.is_dir() and f.parts[1:2] not in ((), ("usr",))] + [
            f for f in folders if f in self._cargo_homes
        ]

    def secrets(self) -> list[Path]:
        key_file = self._env.get("GOOGLE_APPLICATION_CREDENTIALS", "")
        of_mac = existing([*_MAC_SECRETS, *self._in_homes(_MAC_HOME_SECRETS)]) if self._mac else []
        return existing([*_SYSTEM_SECRETS, key_file, *self._in_homes(_HOME_SECRETS), *of_mac])

    def toolchains(self) -> Iterator[Path]:
        """Candidates to show read-only, under the names that programs use for them."""
        yield from self._in_homes(_TOOLCHAINS + _MAC_TOOLCHAINS * self._mac)
        yield from (cargo / name for cargo in self._cargo_homes for name in ("bin", "env"))
        named = [*_SYSTEM_TOOLCHAINS, *(self._env.get(name, "") for name in _TOOLCHAIN_VARIABLES)]
        yield from (Path(name) for name in named if os.path.isabs(name))
        for entry in map(Path, self._env.get("PATH", "").split(os.pathsep)):
            if entry.is_absolute():
                yield entry
            if entry.is_absolute() and entry.name == "bin" and entry.parent not in self._homes:
                yield from (entry.parent / name for name in _BESIDE_BIN)
                if (entry.parent / "pkg/tool").is_dir():  # Go builds from its own sources.
                    yield entry.parent
        settings = [cargo / "config.toml" for cargo in self._cargo_homes]
        yield from filter(_has_no_credential, [*self._in_homes(_SETTINGS), *settings])

    def cache_home(self) -> Path:
        """Any program may cache here. The user's own holds much else, and is never shown."""
        named = self._env.get("XDG_CACHE_HOME", "")
        return Path(named) if os.path.isabs(named) else self._home / ".cache"

    def caches(self) -> list[Path]:
        """Where package managers keep their downloads. They need not exist."""
        cargo = Path(self._env.get("CARGO_HOME") or self._home / ".cargo")
        found = [cargo / "registry", cargo / "git", *(self._home / name for name in _CACHES)]
        found += [self.cache_home() / name for name in _IN_CACHE_HOME]
        for variable, names in _CACHE_VARIABLES.items():
            folder = self._env.get(variable, "").partition(os.pathsep)[0]
            found += [Path(folder, name) for name in names]
        return [path for path in dict.fromkeys(found) if path.is_absolute()]

    def _in_homes(self, names: tuple[str, ...]) -> list[Path]:
        return [Path(p) for h in self._homes for n in names if os.path.exists(p := f"{h}/{n}")]


def existing(names: Iterable[str | Path]) -> list[Path]:
    found = [os.path.realpath(n) for n in names if os.path.isabs(n) and os.path.exists(n)]
    return [Path(name) for name in dict.fromkeys(found)]


def _has_no_credential(file: Path) -> bool:
    try:
        small = file.is_file() and file.stat().st_size <= MAX_SETTINGS_BYTES
        return small and not _CREDENTIAL.search(file.read_bytes())
    except OSError:
        return False
