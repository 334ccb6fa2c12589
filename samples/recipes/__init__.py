"""One module for each synthetic sample."""
