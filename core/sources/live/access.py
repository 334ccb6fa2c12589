"""Choosing a way in that this user may take, or saying exactly how to get one."""

import getpass
import grp
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from fecscope.core.cluster.interfaces import ANY, interface_names, route_to
from fecscope.core.errors import InputError
from fecscope.core.sources.live.dumpcap import Dumpcap
from fecscope.core.sources.live.listener import Listener
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.packet_socket import PacketSocket
from fecscope.core.sources.live.tap import NoPermissionError, Tap
from fecscope.core.sources.live.taps import Taps, Way
from fecscope.core.units import printable

_MOST_NAMES = 12


def open_taps(options: LiveOptions) -> Taps:
    _check_interfaces((*options.interfaces, options.group_interface or ANY))
    return Taps(_ways(options))


def _ways(options: LiveOptions) -> Iterator[Way]:
    """The sockets come last: once one is bound, a sender may take us to be ready."""
    if options.captures and (not options.interfaces or ANY in options.interfaces):
        yield Way(partial(_capture, ANY, options))
    else:
        for name in options.interfaces:
            yield Way(partial(_capture, name, options), name)
    for endpoint in options.listen:
        joined = None
        if endpoint.address.is_multicast:
            joined = options.group_interface or route_to(endpoint.address)
        yield Way(partial(Listener, endpoint, joined), joined)


def _capture(interface: str, options: LiveOptions) -> Tap:
    """The packet socket wherever it is allowed, since it tells its drops in time."""
    if options.reader == "native" or (options.reader == "auto" and sys.platform == "linux"):
        with suppress(NoPermissionError):
            return PacketSocket(interface, options)
    if options.reader == "pyshark" or (options.reader == "auto" and dumpcap_path()):
        with suppress(NoPermissionError):
            return Dumpcap(interface, options)
    raise NoPermissionError(f"no permission to capture: {grant(native=options.reader == 'native')}")


def _check_interfaces(names: tuple[str, ...]) -> None:
    known = interface_names()
    for name in names:
        if name != ANY and name not in known:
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
