"""What scores a reply: tests in the sandbox, or a judge."""
