"""The commands that set up people, services and policies, and that seal and check the log."""
