"""What the commands share once they have a result. Nothing here knows a command.

`records` is the base of every report. A command's `text` module words each finding as `blocks`,
and gathers them in an `outline`, which `terminal` and each of the `formats` draw.
"""
