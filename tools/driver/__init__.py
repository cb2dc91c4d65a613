"""What the command and the API share: finding cases and flows, and carrying out a plan."""
