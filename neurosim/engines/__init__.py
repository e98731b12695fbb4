"""Two engines, one meaning: `events` is the definition and `compiled` the fast copy."""
