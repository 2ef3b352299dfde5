"""From a team's lessons to adapters, and the verdict on them."""
