"""How each kind of project installs and tests itself."""
