"""Builds generated folders with the compilers that users have, and runs them in QEMU and Unicorn."""
