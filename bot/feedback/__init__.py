"""What people made of each finding: reading it, logging it, and handing it on."""
