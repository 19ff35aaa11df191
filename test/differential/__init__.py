"""Compares the simulator with the real kube-scheduler on generated clusters."""
