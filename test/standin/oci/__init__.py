"""A stand-in for Oracle Cloud on loopback, whose instances join the real control plane."""
