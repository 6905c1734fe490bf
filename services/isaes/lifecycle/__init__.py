"""Archives and deletes evidence along the dependency graph, and backs it up."""
