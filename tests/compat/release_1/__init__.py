"""What release 1 promised. Nothing in this folder ever changes."""
