"""Frozen records and symbols that every stage shares."""
