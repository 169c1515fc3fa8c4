"""What the tests, benchmarks and tools share: test models, and the outside judges of nnferry's results."""
