"""Modules generated from the bundled examples."""
