"""Ordering and register allocation: one compiled allocator and annealer for all targets."""
