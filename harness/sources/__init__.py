"""The four sources of a program: a flow, a user's export, a finished file, and storage."""
