"""The searches behind `radius` and `defend`."""
