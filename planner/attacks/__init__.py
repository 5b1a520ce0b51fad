"""The attacks that `compare` runs. Begin with `registry`."""
