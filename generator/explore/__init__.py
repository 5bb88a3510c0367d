"""Compares schedules across register budgets, and draws why one is faster than another."""
