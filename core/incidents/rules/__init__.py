"""A rule a file. Each reads a `Beat` every beat, and writes incidents to the logbook."""
