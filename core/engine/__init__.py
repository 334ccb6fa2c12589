"""Packets to outcomes and closed groups: the one engine behind the screen and every export."""
