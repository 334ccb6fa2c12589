"""What many groups say together."""
