"""Shreds and times in, sets out. No I/O, and no clock but the input's."""
