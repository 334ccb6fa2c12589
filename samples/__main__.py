"""Writes the stored samples anew from their recipes, and stores any others that are named."""

import sys

from fecscope import samples
from fecscope.core.export.output import open_output
from fecscope.core.simulate.output import write_capture

for name in samples.names():
    path = samples.stored_path(name)
    if path.exists() or name in sys.argv[1:]:
        with open_output(str(path)) as file:
            count = write_capture(samples.deliveries(name), file, path.name)
        print(f"{path.name}: {count:,} packets, {path.stat().st_size:,} bytes")
