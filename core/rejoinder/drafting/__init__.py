"""Writing a draft, and changing it afterwards."""
