"""One module a stage. `pipeline` leads a case through them."""
