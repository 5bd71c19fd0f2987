"""`--from`: a thread that the old graph began goes on with the new one."""
