"""Runs many cases on a flow: the flow's process, and the jobs that it gives the pool."""
