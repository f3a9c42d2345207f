"""Which files hold secrets, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentls.workspace.disk.globs import compile_globs

DEFAULT_SECRETS = (
    ".env",
    ".env{.,_,-, }*",
    "*.{env,pem,key,p12,pfx,jks,keystore,ppk}",
    "id_{rsa,dsa,ecdsa,ed25519}{,_sk}",
    "{.netrc,.pypirc,.pgpass,.git-credentials}",
    "{.ssh,.gnupg}/",
    "**/.aws/credentials",
)
# A folder named .env is a Python environment, and lists of authorities are public.
NOT_SECRETS = (
    ".env*[._-]{example,sample,template,dist}",
    "{example,sample}.env",
    "**/.env/{*/**,pyvenv.cfg}",
    "{cacert,cacerts,ca-bundle,ca-certificates,roots}.pem",
)


# Only for speed: every name of a workspace is tried, and the globs cost thirty times more.
_LIKELY = re.compile(
    r"\.(?:env|pem|key|p12|pfx|jks|ppk|netrc|pypirc|pgpass|git-|ssh|gnupg|aws)|id_"
)

# What editors and people make of a name when they keep a copy.
_BACKUP = re.compile(
    r"(?<![^/])(?:#(?P<autosave>[^/]+)#|\.(?P<swap>[^/]+)\.sw[a-p]"
    r"|(?P<copy>[^/]+?)(?:\.~\d+~|~|\.(?:bak|backup|old|orig|save)))$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Secrets:
    configured: tuple[str, ...]

    @classmethod
    def of(cls, configured: Sequence[str]) -> "Secrets":
        return cls(tuple(configured))

    def match(self, relative: str) -> bool:
        likely = bool(_LIKELY.search(relative.casefold()))
        if not likely and not self.configured:
            return False
        names = {relative, _BACKUP.sub(r"\g<autosave>\g<swap>\g<copy>", relative)}

        def among(globs: tuple[str, ...]) -> bool:
            return any(map(compile_globs(globs, True).match, names))

        return among(self.configured) or (
            likely and among(DEFAULT_SECRETS) and not among(NOT_SECRETS)
        )
