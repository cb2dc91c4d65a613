"""The tables of `false_pass_test`: faults, ways in, changes between runs, and mistakes."""
