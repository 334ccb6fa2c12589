"""Live sources: interfaces and sockets, their recording, and why a screen is empty."""
