"""Insights: what rules and people decided, for a policy's owners and for people with a role."""
