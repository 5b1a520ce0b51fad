"""What makes numba compile the kernels quickly: the one place that leans on its internals."""
