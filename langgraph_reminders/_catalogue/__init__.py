"""What the catalogue is built on: rules and their records, the reading of shell commands, and config files."""
