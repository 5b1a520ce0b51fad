"""The linear and mixed-integer programs, in cvxpy."""
