"""Panels: the one browser component, which draws whatever Python sends and follows a drag."""
