"""Serialize results for the page. `editor/protocol/` declares the type of each record."""
