"""Which files hold secrets. The name decides for most, and the content for the rest."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agentls.config.restrictions.readings import from_root
from agentls.system.files import READING
from agentls.system.paths import RULES
from agentls.workspace.disk.credentials import credentials, without_credentials
from agentls.workspace.disk.globs import restricts

MAX_EXAMINED_BYTES = 2**20
"""A larger file that may be secret counts as secret."""

ALWAYS = (
    *(".env", ".env{.,_,-, }*", "*.env", ".dev.vars{,.*}", ".secrets{,.*}", "secrets.toml"),
    *("*.{p8,p12,pfx,jks,keystore,ppk,kdbx}", "id_{rsa,dsa,ecdsa,ed25519}{,_sk}", "{.ssh,.gnupg}/"),
    *("{.netrc,_netrc,.pypirc,.pgpass,.git-credentials,.htpasswd,.s3cfg,.boto,.vault-token}",),
    *("*.tfstate{,.*}", "credentials.tfrc.json", ".vault{_,-}pass{,word}{,.txt}"),
    *("**/.docker/config.json", ".dockercfg", "**/.kube/config", "kubeconfig", "*.kubeconfig"),
    *("**/.{aws,gem,cargo}/credentials{,.toml}", "**/.config/gh/hosts.yml", ".credentials.json"),
)
UNLESS_PUBLIC = ("*.{pem,key}",)
IF_IT_SETS_A_VARIABLE = (".envrc{,.*}", ".flaskenv")
LINE_SETTINGS = (
    *(".npmrc", ".yarnrc{,.yml}", "{.,}bunfig.toml", "pip.{conf,ini}", ".condarc", ".my.cnf"),
    *("**/.git/**/config{,.worktree}", ".git{config,modules}", ".lfsconfig", "**/.bundle/config"),
    *("{gradle,local,key,keystore,sentry}.properties", ".sentryclirc"),
)
"""Secret if they hold a credential. Commands get their other lines."""
OTHER_SETTINGS = (
    *("*.tfvars{,.json}", ".terraformrc", "nuget.config", "**/.{m2,mvn}/settings.xml"),
    *("{.,}mcp.json", "/auth.json", "**/.{codex,composer}/auth.json", "secrets.{yml,yaml,json}"),
    *("{,*_}credentials.json", "client_secret*.json", "*service{-,_,}account*.json"),
    *("*-adminsdk-*.json", "local.settings.json", "rclone.conf"),
)
"""Secret if they hold a credential."""
# A folder named .env is a Python environment, and lists of authorities are public.
NEVER = (
    "{.env,.dev.vars,.secrets}*[._-]{example,sample,template,dist}",
    "{example,sample}.env",
    "**/.env/{*/**,pyvenv.cfg}",
    "{cacert,cacerts,ca-bundle,ca-certificates,roots}.pem",
)

# Only for speed: every name of a workspace is tried, and the globs cost thirty times more.
_LIKELY = re.compile(
    r"\.(?:env|dev\.v|pem|key|p8|p12|pfx|jks|ppk|kdbx|pypirc|pgpass|git[-/cm]|ssh|gnupg|htpass"
    r"|s3cfg|boto|vault|tfs|tfv|terraformrc|docker[/c]|kube/|flaskenv|npmrc|yarnrc|condarc|my\.c"
    r"|lfsc|bundle/c|sentrycl|m2/s|mvn/s|secrets|config/gh)"
    r"|id_(?:[rd]sa|e[cd])|netrc|secrets\.|_secret[^/]*\.json|credentials(?![\w/])|kubeconfig"
    r"|bunfig|mcp\.j|auth\.j|account[^/]*\.json|-adminsdk|pip\.|nuget\.c|rclone\.|local\.sett"
    r"|(?:gradle|local|key|keystore|sentry)\.prop"
)
# What editors and people make of a name when they keep a copy.
_BACKUP = re.compile(
    r"(?<![^/])(?:#(?P<autosave>[^/]+)#|\.(?P<swap>[^/]+)\.sw[a-p]"
    r"|(?P<copy>[^/]+?)(?:\.~\d+~|~|\.(?:bak|backup|old|orig|save)))$",
    re.IGNORECASE,
)
_PEM_LABEL = re.compile(r"-----BEGIN ([^\n-]*)")
_PUBLIC_LABEL = re.compile(r".*(CERTIFICATE( REQUEST)?|PUBLIC KEY( BLOCK)?|CRL|PARAMETERS)")
_VARIABLE = re.compile(r"""^[^#\n]*?\w=["']?[^\s"'$]""", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Secrets:
    configured: tuple[str, ...]

    @classmethod
    def of(cls, configured: Sequence[str], roots: Sequence[Path] = ()) -> "Secrets":
        """Absolute globs also hold for the names in `roots`."""
        anchored = (from_root(glob, root) for glob in configured for root in roots)
        return cls(tuple(dict.fromkeys((*configured, *filter(None, anchored)))))

    def match(self, relative: str, content: Path | bytes | None = None) -> bool:
        """With no `content`, whether a file of that name may be secret. A path may be read."""
        if self.is_configured(relative):
            return True
        relative = RULES.fold(relative)
        if not _LIKELY.search(relative.casefold()) or _among(NEVER, relative):
            return False
        if _among(ALWAYS, relative):
            return True
        if _among(UNLESS_PUBLIC, relative):
            labels = _PEM_LABEL.findall(_text(content) or "")
            return not (labels and all(map(_PUBLIC_LABEL.fullmatch, labels)))
        sets_variables = _among(IF_IT_SETS_A_VARIABLE, relative)
        if not sets_variables and not is_settings(relative):
            return False
        text = _text(content)
        return text is None or bool(
            credentials(text) or (sets_variables and _VARIABLE.search(text))
        )

    def is_configured(self, relative: str) -> bool:
        """What is in a secret folder is secret."""
        return bool(self.configured) and _among(_with_contents(self.configured), relative)


def has_harmless_part(relative: str) -> bool:
    return _among(LINE_SETTINGS, relative)


def is_settings(relative: str) -> bool:
    """Whether only the `credentials` in such a file are secret."""
    return _among((*LINE_SETTINGS, *OTHER_SETTINGS), relative)


def harmless_part(file: Path) -> bytes:
    """What a command may see of a settings file, so that git and npm go on working."""
    return without_credentials(_text(file) or "").encode()


@lru_cache(maxsize=64)
def _with_contents(globs: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(glob.rstrip("/") + "/" for glob in globs)


def _among(globs: tuple[str, ...], relative: str) -> bool:
    names = {relative, _BACKUP.sub(r"\g<autosave>\g<swap>\g<copy>", relative)}
    return any(restricts(globs, name) for name in names)


def _text(content: Path | bytes | None) -> str | None:
    """None if it cannot be known. What is no file holds nothing."""
    if isinstance(content, Path):
        try:
            if not content.is_file():
                return ""
            with open(os.open(content, READING), "rb") as file:
                content = file.read(MAX_EXAMINED_BYTES + 1)
        except OSError:
            return None
    if content is None or len(content) > MAX_EXAMINED_BYTES:
        return None
    # Without its zero bytes, UTF-16 reads like the rest.
    return content.replace(b"\0", b"").decode(errors="replace")
