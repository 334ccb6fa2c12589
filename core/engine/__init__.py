"""Packets to outcomes and closed sets: the one engine behind the screen and every export."""
