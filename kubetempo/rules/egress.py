"""Which hosts a tenant's kubeconfig may send the controller to."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from kubetempo.config import Egress
from kubetempo.problems import Problem
from kubetempo.rules.globs import matches_any

# Cloud metadata services that lie outside the link-local ranges
_METADATA = (ip_network("100.100.100.200/32"), ip_network("fd00:ec2::/32"))
_NAT64 = ip_network("64:ff9b::/96")


def check_host(host: str, egress: Egress) -> None:
    if not matches_any(host.lower(), tuple(pattern.lower() for pattern in egress.allowed_hosts)):
        raise Problem(
            "AddressRefused",
            f"host {host} is not in egress.allowedHosts of the controller's configuration",
        )


def check_address(text: str, egress: Egress) -> None:
    """Check the address that is about to be dialled, whatever name led to it."""
    try:
        address = _unwrapped(ip_address(text))
    except ValueError:
        raise Problem("AddressRefused", f"{text!r} is not a plain IP address") from None
    if address.is_link_local or address.is_multicast or any(address in net for net in _METADATA):
        raise Problem("AddressRefused", f"{text} is a link-local, multicast or metadata address")
    if (address.is_loopback or address.is_unspecified) and not egress.allow_loopback:
        raise Problem(
            "AddressRefused",
            f"{text} is the controller's own host. To allow it, "
            "set egress.allowLoopback in the controller's configuration",
        )


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address
