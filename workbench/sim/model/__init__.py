"""From robot files and configs to the model that is simulated."""
