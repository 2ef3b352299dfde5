"""The critic, the selector and the editor, with their prompts."""
