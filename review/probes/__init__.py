"""Evidence where the suite is green: documented examples, generated inputs, and the change's own tests."""
