"""Reports of runs, and the rendered presentations of investigations."""
