# The log of zero, kept finite so that gradients through it are.
LOG_ZERO = -1e9
