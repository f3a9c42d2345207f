"""Which files hold secrets, going by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agentls.workspace.globs import compile_globs

DEFAULT_SECRETS = (
    ".env",
    ".env.*",
    "*.{env,pem,key,p12,pfx,jks,keystore,ppk}",
    "id_{rsa,dsa,ecdsa,ed25519}{,_sk}",
    "{.netrc,.pypirc,.pgpass,.git-credentials}",
    "{.ssh,.gnupg}/",
    "**/.aws/credentials",
)
# A folder named .env is a Python environment, and lists of authorities are public.
NOT_SECRETS = (
    ".env*.{example,sample,template,dist}",
    "{example,sample}.env",
    "**/.env/{*/**,pyvenv.cfg}",
    "{cacert,cacerts,ca-bundle,ca-certificates,roots}.pem",
)


# Only for speed: every name of a workspace is tried, and the globs cost thirty times more.
_LIKELY = re.compile(
    r"\.(?:env|pem|key|p12|pfx|jks|ppk|netrc|pypirc|pgpass|git-|ssh|gnupg|aws)|id_"
)


@dataclass(frozen=True, slots=True)
class Secrets:
    configured: tuple[str, ...]

    @classmethod
    def of(cls, configured: Sequence[str]) -> "Secrets":
        return cls(tuple(configured))

    def match(self, relative: str) -> bool:
        if self.configured and compile_globs(self.configured, True).match(relative):
            return True
        return bool(
            _LIKELY.search(relative.casefold())
            and compile_globs(DEFAULT_SECRETS, True).match(relative)
            and not compile_globs(NOT_SECRETS, True).match(relative)
        )
