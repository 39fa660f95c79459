"""Optional C kernels, compiled at install or else at the first start."""
