"""One small module for each wire protocol. No tensors."""
