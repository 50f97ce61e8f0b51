"""Which users of this machine may call a server of ours, and which user a TCP client is."""

import os
import pwd
import socket
import struct
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address

from hopscope.errors import InputError

Ip = IPv4Address | IPv6Address

# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h. Ports are in network order.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_REQUEST_A_DUMP = 0x301
_NLMSG_ERROR, _NLMSG_DONE = 2, 3
_ESTABLISHED = 1 << 1  # a socket that its process has closed may be listed as root's
_HEADER = struct.Struct("=IHHII")  # nlmsghdr: length, type, flags, sequence, port id
_REQUEST = struct.Struct("=BBxxI4s44x")  # inet_diag_req_v2: family, protocol, states, ports
_SOCKET = struct.Struct("=4x4s16s40xI")  # inet_diag_msg: ports, its own address, uid
_REPLY_BYTES = 1 << 16


def _uid(user: str | int) -> int:
    if str(user).isdecimal():
        return int(user)
    try:
        return pwd.getpwnam(str(user)).pw_uid
    except (KeyError, ValueError):
        raise InputError(f"allow-user: this machine has no user {user!r}") from None


def allowed_uids(others: Iterable[str | int]) -> set[int]:
    """Our own, root's, that of the user who has started us with sudo, and those of `others`."""
    invoker = os.environ.get("SUDO_UID", "") if os.geteuid() == 0 else ""
    return {0, os.geteuid(), *map(_uid, others), *([int(invoker)] if invoker.isdecimal() else [])}


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def plain_ip(address: str | bytes) -> Ip:
    """An IPv6 socket can speak IPv4, and then has its address in the mapped form."""
    ip = ip_address(address.partition("%")[0] if isinstance(address, str) else address)
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


def is_local_address(ip: Ip) -> bool:
    import psutil

    return ip.is_loopback or any(
        address.family in (socket.AF_INET, socket.AF_INET6) and plain_ip(address.address) == ip
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
    )


def _sockets(family: int, ports: bytes) -> Iterator[tuple[bytes, bytes, int]]:
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, _ESTABLISHED, ports)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST_A_DUMP, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + request)
        while reply := kernel.recv(_REPLY_BYTES):
            while reply:
                length, kind, *_ = _HEADER.unpack_from(reply)
                body, reply = reply[_HEADER.size : length], reply[length + -length % 4 :]
                if kind in (_NLMSG_ERROR, _NLMSG_DONE):
                    if code := -struct.unpack_from("=i", body)[0]:
                        raise OSError(code, os.strerror(code))
                    return
                yield _SOCKET.unpack_from(body)


def client_uids(ip: Ip, port: int, server_port: int) -> set[int]:
    """Who owns the sockets that are connected from there to that port. Raises `OSError`.

    It is empty for a client on another machine, in another network namespace, or that has gone.
    """
    ports = struct.pack("!HH", port, server_port)
    return {
        uid
        for family, size in ((socket.AF_INET, 4), (socket.AF_INET6, 16))
        for found_ports, address, uid in _sockets(family, ports)
        if found_ports == ports and plain_ip(address[:size]) == ip
    }
