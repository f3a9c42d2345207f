"""Where a connection is meant to go, and whether that lies on the open internet."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, Self
from urllib.parse import urlsplit

Address = IPv4Address | IPv6Address
Reach = Literal["public", "private", "link-local", "loopback"]

WEB_PORTS = (80, 443)
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_CARRY_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


def reach_of(address: Address) -> Reach:
    address = _unwrapped(address)
    if address.is_loopback or address.is_unspecified:
        return "loopback"
    if address.is_link_local:
        return "link-local"
    local = address.is_multicast or address.is_reserved or getattr(address, "is_site_local", False)
    return "public" if address.is_global and not local else "private"


def _unwrapped(address: Address) -> Address:
    if isinstance(address, IPv4Address):
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    """A name in lower case, or an address without brackets."""
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int = 443) -> Self:
        """Raises `ValueError` for all but a name or an address, and perhaps a port."""
        parts = urlsplit(f"//{authority}")
        name = (parts.hostname or "").removesuffix(".")
        target = cls(name, default_port if parts.port is None else parts.port)
        plain = parts.netloc == authority and not re.search("[@%]", authority)
        if not (plain and target.port and (target.address or _NAME.fullmatch(name))):
            raise ValueError(f"{authority[:100]!r} is not a host")
        return target

    @property
    def address(self) -> Address | None:
        try:
            return ip_address(self.name)
        except ValueError:
            return None

    @property
    def reach(self) -> Reach:
        """As far as it shows without a look-up."""
        if address := self.address:
            return reach_of(address)
        return "loopback" if self.name.rpartition(".")[2] == "localhost" else "public"

    @property
    def authority(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    @property
    def host(self) -> str:
        """As rules, grants and approvals name it. The machine itself has one name."""
        if self.reach == "loopback":
            return f"localhost:{self.port}"
        authority = Target(str(self.address or self.name), self.port).authority
        return authority.rpartition(":")[0] if self.port in WEB_PORTS else authority
