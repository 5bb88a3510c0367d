"""Thumb-2 with UMAAL."""
