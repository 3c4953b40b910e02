"""Threads, clusters and compiled kernels: where work runs, never what it finds."""
