"""The user's notes: read from their files, kept in the store, and searched."""
