"""Putting the engine into a graph: the nodes, the wrapped model and the check at the tools."""
