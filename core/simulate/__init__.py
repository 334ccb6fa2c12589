"""Synthetic traffic from a seed: real, signed, decodable shreds over a made-up network."""
