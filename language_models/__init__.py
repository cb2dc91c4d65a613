"""Makes a case of a Hugging Face language model, and measures what quantizing cost it."""
