"""Choosing a way in that this user may take, or saying exactly how to get one."""

import getpass
import grp
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress

from fecscope.core.errors import InputError
from fecscope.core.sources.live import host, kernel_filter
from fecscope.core.sources.live.dumpcap import Dumpcap
from fecscope.core.sources.live.listener import Listener
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.packet_socket import PacketSocket
from fecscope.core.sources.live.tap import NoPermissionError, Tap
from fecscope.core.units import printable

_MOST_NAMES = 12


def open_tap(options: LiveOptions) -> Tap:
    check_interfaces(options.interfaces)
    if options.listen:
        return Listener(options.listen, next(iter(options.interfaces), None))
    named = list(dict.fromkeys(options.interfaces))
    interfaces = [host.ANY] if not named or host.ANY in named else named
    readers = [options.reader]
    if options.reader == "auto":
        readers = ["pyshark", "native"] if dumpcap_path() else ["native"]
    for reader in readers[:: -1 if options.prefer_native else 1]:
        with suppress(NoPermissionError):
            if reader == "pyshark":
                return Dumpcap(interfaces, options.local_ips, options.capture_filter)
            return PacketSocket(
                interfaces, kernel_filter.program(options.local_ips, options.capture_filter)
            )
    raise NoPermissionError(f"no permission to capture: {grant(native=options.reader == 'native')}")


def check_interfaces(names: tuple[str, ...]) -> None:
    known = host.interface_names()
    for name in names:
        if name != host.ANY and name not in known:
            listed = ", ".join(known[:_MOST_NAMES]) + (", …" if len(known) > _MOST_NAMES else "")
            raise InputError(f"no such interface: {printable(name)}; this host has {listed}")


def dumpcap_path() -> str | None:
    """Where dumpcap is installed, even if this user may not run it."""
    return shutil.which("dumpcap", mode=os.F_OK)


def grant(*, native: bool) -> str:
    """The command that lets this user capture. Capabilities are never put on Python itself."""
    path = dumpcap_path()
    if native or path is None:
        # An RPC server's URL may hold a token.
        arguments = [re.sub(r"\w+://.*", "URL", word) for word in sys.orig_argv[1:]]
        return f"run it as root: sudo {shlex.join([sys.executable, *arguments])}"
    path, user = os.path.realpath(path), _user()
    if not os.access(path, os.X_OK):
        with suppress(KeyError):
            if (group := grp.getgrgid(os.stat(path).st_gid).gr_name) != "root":
                return f"run this, then log in again: sudo usermod -aG {group} {user}"
    steps = (
        "groupadd -f wireshark",
        f"chgrp wireshark {path}",
        f"chmod 750 {path}",
        f"setcap cap_net_raw,cap_net_admin=eip {path}",
        f"usermod -aG wireshark {user}",
    )
    return "run this, then log in again: " + " && ".join(f"sudo {step}" for step in steps)


def _user() -> str:
    try:
        return shlex.quote(getpass.getuser())
    except (KeyError, OSError):
        return "$USER"
