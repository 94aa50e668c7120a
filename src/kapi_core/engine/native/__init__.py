"""The tuned code: vectors, exp and tanh, the matrix product, and how kernels are compiled."""
