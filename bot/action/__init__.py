"""The GitHub Action: one event, one process, and no disk that lasts."""
