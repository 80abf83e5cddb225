"""Checks of finished documents: that their equations are true, and that nothing runs off a page."""
