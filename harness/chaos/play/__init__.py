"""Plays one trial: injects its faults, resumes, and logs what happened."""
