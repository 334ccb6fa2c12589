"""Everything that fecscope computes. Nothing here knows about a terminal."""

VERSION = "0.2.0"
