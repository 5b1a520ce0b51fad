"""What makes numba compile the kernels quickly."""
