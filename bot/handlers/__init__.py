"""What Cupper does on a pull request. The App and the Action share all of it.

Every duty may be run again from the top, after a failure or a kill, and looks for its own earlier writes.
"""
