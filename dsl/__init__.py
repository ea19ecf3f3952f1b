"""The `.rnag` language: text in, a checked `Grammar` or diagnostics out."""
