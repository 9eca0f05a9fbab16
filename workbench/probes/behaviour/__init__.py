"""Why a robot does what it does: watched signals, the figures of its motion, and hints."""
