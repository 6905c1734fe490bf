"""What every service stands on: database, blobs, references, events, calls and settings."""
