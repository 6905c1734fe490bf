"""What a plugin may import: hook specifications, evidence records and table parsing."""
