"""What Cupper does on a pull request. The App and the Action share all of it.

A handler may be run again from the top after a failure or a kill, so it looks for its own earlier writes.
"""
