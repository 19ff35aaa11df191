"""Stand-ins for machines: all that is not real in the end-to-end tests."""
