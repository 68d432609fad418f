import sys

from waypost_client.mcp.command import main

sys.exit(main())
