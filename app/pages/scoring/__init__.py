"""Simulations, benchmarks and evaluations."""
