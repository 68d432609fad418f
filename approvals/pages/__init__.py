"""The reviewer's pages: signing in, the inbox, an approval and their own settings."""
