"""Benchmarks of reading files, of the evidence for an effect, and of planning."""
