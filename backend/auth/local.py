"""Telling the user who started the server from the other users of the machine, by who owns a connection."""

import os
import sys
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

import psutil

End = tuple[str, int]
"""An address and a port."""

_ESTABLISHED = "01"


def is_own_connection(client: End, server: End) -> bool:
    """Whether a process of this user holds the client's end of a connection on this machine."""
    return _in_kernel_tables(client, server) if sys.platform == "linux" else _in_own_processes(client, server)


def _in_kernel_tables(client: End, server: End) -> bool:
    try:
        hosts = [ip_address(host) for host, _ in (client, server)]
    except ValueError:
        return False
    tables = {"tcp6": hosts}
    if hosts[0].version == 4:  # Java and others reach an IPv4 address through an IPv6 socket.
        tables = {"tcp": hosts, "tcp6": [ip_address(f"::ffff:{host}") for host in hosts]}
    for name, (client_host, server_host) in tables.items():
        ends = f" {_as_listed(client_host, client[1])} {_as_listed(server_host, server[1])} "
        with suppress(OSError), Path("/proc/net", name).open() as table:
            for line in table:
                if ends in line:
                    _slot, _local, _remote, state, _queues, _timer, _retries, user, *_ = line.split()
                    # Once closed, anyone's socket is listed as root's.
                    return state == _ESTABLISHED and int(user) == os.geteuid()
    return False


def _as_listed(host: IPv4Address | IPv6Address, port: int) -> str:
    """Linux prints an address as 32-bit words in the machine's byte order."""
    words = memoryview(host.packed).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"


def _in_own_processes(client: End, server: End) -> bool:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().effective == os.geteuid():
                ends = [(tuple(each.laddr), tuple(each.raddr)) for each in process.net_connections("tcp")]
                if (client, server) in ends:
                    return True
    return False
