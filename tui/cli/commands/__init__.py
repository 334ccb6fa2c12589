"""One module for each subcommand. Each defines `command`, and `main` lists them."""
