"""From the feedback log, through training and the gate, to the registry."""
