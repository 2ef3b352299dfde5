"""The dashboard: pages rendered on the server, for whoever has signed in."""
