"""The App's jobs. The store says what is to be done; DBOS hands it to workers, and again after a death."""
