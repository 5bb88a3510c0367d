"""The C runtime, which is copied into each library."""
