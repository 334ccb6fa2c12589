"""Bytes from files and pipes to packets: containers, link layers and time order."""
