"""Real servers on loopback, for the demo, the embedded Temporal, tests and benchmarks."""
