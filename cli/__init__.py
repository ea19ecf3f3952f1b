"""The `rnagc` command: arguments in, runtime calls, text out."""
