"""The two engines that step the model, and the kernels between them and Tier 1."""
