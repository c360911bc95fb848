"""What a shell script or a patch does to files, as far as its text tells. `predicates._toolset` applies it to calls."""
