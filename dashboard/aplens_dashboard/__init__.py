"""The front ends of aplens: the dashboard, the command line and the report."""
