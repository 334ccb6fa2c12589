"""One module for each subcommand. Its `command` is found by `main`, under the command's own name."""
