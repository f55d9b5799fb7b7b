"""What is overlapped: boxes and masks."""
