"""Jinja templates: the wording and layout of documents and modules."""
