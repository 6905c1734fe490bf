"""Discovery, guarded retrieval, sources and citations."""
