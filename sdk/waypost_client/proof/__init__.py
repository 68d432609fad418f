"""Checking what Waypost signs: seals, evidence and receipts. None of it calls the server."""
