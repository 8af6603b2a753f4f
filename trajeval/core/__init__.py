"""Batches, ranking kernels, metrics and aggregators: numpy only, no I/O."""
