"""Jinja templates: the wording and layout of documents and modules."""

from typing import Any

import jinja2

# Jinja's own delimiters are everyday LaTeX.
DELIMITERS: dict[str, Any] = {
    "block_start_string": "<%", "block_end_string": "%>",
    "variable_start_string": "<<", "variable_end_string": ">>",
    "comment_start_string": "<#", "comment_end_string": "#>",
    "trim_blocks": True, "lstrip_blocks": True, "undefined": jinja2.StrictUndefined,
}  # fmt: skip
