"""Jinja templates, and the C that every kernel shares."""
