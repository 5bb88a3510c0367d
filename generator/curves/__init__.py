"""Curves and their formulas, written once for all targets."""
