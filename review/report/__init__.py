"""A review as text, JSON, Markdown or SARIF."""
