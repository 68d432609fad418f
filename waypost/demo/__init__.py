"""What `waypost demo` runs: its story, its samples, and fakes of the services around Waypost."""
