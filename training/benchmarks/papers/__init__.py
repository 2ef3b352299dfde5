"""The benchmarks of CodeUltraFeedback, Coffee and Coffee-Gym."""
