"""The languages that kernels are written in: words, routines and field formulas."""
