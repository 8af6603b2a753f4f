"""What each command does, as a Python function. The command line only parses and prints."""
