"""Associative memory: storing patterns in a Hopfield network, and recalling them from cues."""
