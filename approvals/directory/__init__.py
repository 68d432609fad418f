"""People and groups that are managed from outside: over SCIM, or by a claim at sign-in."""
