"""The Slack app: its messages, their buttons and dialogs, and the queues that keep them true."""
