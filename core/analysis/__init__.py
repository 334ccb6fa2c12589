"""What many sets say together."""
