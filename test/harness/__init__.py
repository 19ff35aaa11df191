"""A real control plane on loopback, and the means to drive it. Shared by the tests, the benchmark and the demo."""
