"""A step for a GPU, in torch's own kernels. The same code runs on a CPU, which is how it is tested."""
