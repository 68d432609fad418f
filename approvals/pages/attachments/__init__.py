"""An approval's files, as its page shows them."""
