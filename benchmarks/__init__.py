"""Time trajeval beside its peers. Run `python -m benchmarks --help`."""
