"""A small hospital on loopback, for `make demo`, the tests and the benchmarks."""
