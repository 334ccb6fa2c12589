"""One module for each subcommand, which `main` finds by its `command`."""
