"""pyshark finds, checks and configures Wireshark's programs; their raw output goes to our parser.

pyshark's own packet objects come far slower than a validator's shreds, so none is ever made.
"""

import re
import subprocess
from collections.abc import Sequence

import pyshark.config
from packaging.version import Version
from pyshark.capture.capture import Capture
from pyshark.capture.file_capture import FileCapture
from pyshark.capture.live_capture import LiveCapture
from pyshark.tshark.tshark import TSharkNotFoundException, get_process_path

from fecscope.core.errors import InputError, os_cause

# By default pyshark obeys a config.ini in the working directory, which can name any program to run.
pyshark.config.fp_config_path = pyshark.config.pyshark_config_path

# 0.7 s at 50,000 packets a second. It only bridges our pauses: a backlog waits with us.
_BUFFER_MIB = 48
DUMPCAP_BUFFER_BYTES = _BUFFER_MIB * 2**20


def find_program(name: str) -> str | None:
    try:
        path: str = get_process_path(process_name=name)
    except TSharkNotFoundException:
        return None
    return path if path.startswith("/") else None  # an empty entry in PATH is the working directory


class _Borrowed(Capture):  # type: ignore[misc]
    """A pyshark capture that builds a command line and runs nothing."""

    program = "tshark"

    def _setup_eventloop(self) -> None:
        """Not needed; pyshark's fails inside a running loop, and on Python 3.14."""

    def _get_tshark_path(self) -> str:
        path = find_program(self.program)
        if path is None:
            raise InputError(
                f"{self.program} is not installed: install Wireshark's command line tools "
                "(apt install tshark), or use --reader native"
            )
        return path

    def _get_tshark_version(self) -> Version:
        path = self._get_tshark_path()
        try:
            banner = subprocess.run([path, "-v"], capture_output=True, timeout=20, check=False)
        except PermissionError:
            raise
        except OSError as error:
            raise InputError(f"{path}: {os_cause(error)}") from error
        except subprocess.TimeoutExpired as error:
            raise InputError(f"{path} does not answer") from error
        found = re.search(rb"\d+\.\d+\.\d+", banner.stdout)
        if found is None:
            raise InputError(f"{path} does not tell its version, so it may be broken")
        return Version(found[0].decode())


class _File(_Borrowed, FileCapture):  # type: ignore[misc]
    def command(self) -> list[str]:
        return [self._get_tshark_path(), "-n", *self.get_parameters()]


class _Live(_Borrowed, LiveCapture):  # type: ignore[misc]
    program = "dumpcap"

    def __init__(self) -> None:
        # LiveCapture's constructor spends a second in `tshark -D`, and tshark need not be there.
        Capture.__init__(self)
        self.bpf_filter, self.monitor_mode = None, False
        self.interfaces: list[str] = []

    def command(self, promiscuous: bool) -> list[str]:
        shy = [] if promiscuous else ["-p"]
        buffer = ["-B", str(_BUFFER_MIB)]
        return [self._get_tshark_path(), *shy, *buffer, *self._get_dumpcap_parameters()]


def tshark_command(path: str, display_filter: str | None) -> list[str]:
    """Writes the packets of any file that Wireshark reads to standard output, as pcapng."""
    parameters = ["-F", "pcapng"]
    try:
        capture = _File(
            path, display_filter=display_filter, output_file="-", custom_parameters=parameters
        )
        return capture.command()
    except FileNotFoundError as error:
        raise InputError(f"{path}: --reader pyshark reads only regular files") from error
    except PermissionError as error:
        raise InputError(f"tshark: {os_cause(error)}") from error


def dumpcap_command(arguments: Sequence[str], *, promiscuous: bool) -> list[str]:
    """Captures to standard output. Raises PermissionError if we may not run dumpcap."""
    return [*_Live().command(promiscuous), *arguments]
