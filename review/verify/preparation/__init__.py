"""From a tree to a suite that is ready to run: check out, install, build, start services."""
