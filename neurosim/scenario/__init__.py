"""Scenarios: their schema, their data, running and checking them."""
