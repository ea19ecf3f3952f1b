"""What callers know about a sequence, checked and turned into the log weights of an Evidence."""
