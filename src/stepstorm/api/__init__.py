"""What the commands do, as functions. They hand the properties to the harness."""
