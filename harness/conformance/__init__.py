"""Draw scenarios, play them on a target, judge the histories, and shrink what fails."""
