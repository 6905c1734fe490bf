"""The bundled plugins. They use the same public hooks as any other."""
