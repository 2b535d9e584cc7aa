"""The inbox, the platforms and sending."""
