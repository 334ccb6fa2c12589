"""The real command in a process of its own, forked from one that has done the imports.

Importing takes most of a short run, and the tests make many hundreds.
"""

import ctypes
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import time
from functools import partial
from multiprocessing.connection import Connection, wait

from fecscope.tui.cli import commands, main

_NETWORK = "/proc/thread-self/ns/net"
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "pytest",  # a child imports its parent's script
        "pyarrow.parquet",
        "pandas",  # pyarrow loads it wherever it is installed
        "fecscope.core.cluster.discovery",
        "fecscope.core.sources.live.capture",
        "fecscope.core.sources.wireshark",
        main.__name__,
        *(each.name for each in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")),
    ]
)


def is_possible():
    """A fork has the locale of the process that it comes from."""
    locale = {name: value for name, value in os.environ.items() if name.startswith(("LANG", "LC_"))}
    return locale == {"LANG": "C.UTF-8"}


def start(arguments, writers, cwd=None):
    """In the network namespace of this thread. Output and errors go to two connections."""
    with open(_NETWORK) as file, Connection(os.dup(file.fileno())) as namespace:
        place = os.path.abspath(cwd or ".")
        details = (arguments, place, dict(os.environ), writers, namespace)
        child = _FORKS.Process(target=_main, args=details)
        child.start()
    return child


def run(arguments, cwd, timeout):
    """As `subprocess.run` with no input, whose output is captured as bytes."""
    readers, writers = zip(*(_FORKS.Pipe(duplex=False) for _ in range(2)), strict=True)
    child = start(arguments, writers, cwd)
    for writer in writers:
        writer.close()
    written, deadline = {reader: [] for reader in readers}, time.monotonic() + timeout
    try:
        while waiting := [reader for reader in readers if not reader.closed]:
            if not (ready := wait(waiting, deadline - time.monotonic())):
                raise subprocess.TimeoutExpired(arguments, timeout)
            for reader in ready:
                written[reader].append(os.read(reader.fileno(), 2**16))
                if not written[reader][-1]:
                    reader.close()
        child.join(timeout)
    finally:
        child.kill()
    return subprocess.CompletedProcess(arguments, child.exitcode, *map(b"".join, written.values()))


def _main(arguments, cwd, environment, writers, namespace):
    with namespace:
        if not os.path.samestat(os.fstat(namespace.fileno()), os.stat(_NETWORK)):
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, writer in enumerate(writers, 1):
        os.dup2(writer.fileno(), number)
        writer.close()
    stream = partial(open, mode="w", encoding="utf-8", closefd=False)
    sys.stdout, sys.stderr = stream(1), stream(2, buffering=1, errors="backslashreplace")
    sys.argv = ["fecscope", *arguments]
    main.main()
