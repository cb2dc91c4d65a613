"""What a flow is known to get wrong, and the gate that holds a run to it."""
