"""Synthetic traffic from a seed: signed, decodable shreds over a made-up network."""
