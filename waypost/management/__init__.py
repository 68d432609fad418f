"""The commands that run and look after a server, such as `serve`, `doctor` and `backup`."""
