"""A server for Cluster Autoscaler's external gRPC protocol, made with gRPC's own library, and its cloud."""
