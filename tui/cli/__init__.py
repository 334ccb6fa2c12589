"""The command line. Modules here import the engine late, so that `--help` is instant."""
