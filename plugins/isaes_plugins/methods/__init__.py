"""Methods that evaluate expectations."""
