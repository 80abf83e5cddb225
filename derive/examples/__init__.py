"""The bundled problem files."""
