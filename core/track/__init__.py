"""Shreds and times in, groups out. No I/O, and no clock but the input's."""
