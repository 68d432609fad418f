"""Trying rules on what people have decided. Nothing here writes to the database."""
