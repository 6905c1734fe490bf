"""The public door: REST and gRPC, derived from the contracts, behind one check of who is calling."""
