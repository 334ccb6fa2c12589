"""numpy, for the modules that need it. It loads slowly, so the screen's process does without."""

import os

# numpy would start a BLAS thread on every core of the host that we watch, and we use none of them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

__all__ = ["np"]
