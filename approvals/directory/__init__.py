"""People and groups from a company's directory."""
