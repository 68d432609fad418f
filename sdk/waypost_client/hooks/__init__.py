"""`waypost-hook`, which holds the calls of coding agents such as Claude Code."""
