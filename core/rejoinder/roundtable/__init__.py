"""Several model seats examine a draft or a question, and code works out how far they agree."""
