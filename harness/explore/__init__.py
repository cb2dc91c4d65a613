"""Makes up calls that a user's model could get, from the ones that it was given."""
