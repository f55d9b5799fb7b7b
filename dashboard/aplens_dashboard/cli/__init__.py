"""The `aplens` command."""
