"""Standing policies: what an owner has delegated for a workflow, revision by revision."""
