"""Jinja2 frames for assembly files and headers."""
