"""Learning from votes, with no training run, which opinions a team does not want."""
