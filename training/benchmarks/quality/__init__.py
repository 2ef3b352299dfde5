"""How right reviews are, on changes whose faults are known."""
