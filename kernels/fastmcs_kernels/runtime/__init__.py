"""What kernels are written with: the compiler's settings, vectors, addresses and random numbers."""
