"""Figures from recorded runs of real agents."""
