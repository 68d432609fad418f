"""Holding a tool's call until it is approved. The gateway, the hook and the adapters share this."""
