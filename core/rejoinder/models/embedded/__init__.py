"""The model that Rejoinder runs itself, with llama.cpp."""
