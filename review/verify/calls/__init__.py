"""Calling one function in the sandbox, in any language, and its documented examples."""
