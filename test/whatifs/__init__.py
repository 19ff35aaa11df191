"""Sets of manifests, and the means to apply them and see what they come to."""
