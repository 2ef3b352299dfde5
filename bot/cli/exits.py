COMPLETE = 0
MATCHED = 1  # --fail-on matched, `verify` gave no label, or `doctor` found a fault
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130
