"""What leaves aplens as a file."""
