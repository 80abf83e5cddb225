"""A teacher's own parts: what each asks, by its `ask` and its words, and the share of the working that answers it."""
