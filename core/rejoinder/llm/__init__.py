"""Language models and small encoders, their prompts, and their downloads."""
