"""From a checked grammar to a loaded kernel."""
