"""The product in a browser: server-rendered pages over the same operations as the API."""
