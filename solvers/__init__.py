"""Linear and mixed-integer programs, and bounds."""
