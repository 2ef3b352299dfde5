"""Getting test-by-test results out of a test command."""
