"""What the commands share once they have a result. Nothing here knows a command.

A finding's words are chosen in its command's `text.py`, or for `run` in `conformance/text/`.

records.py    the base of every report and finding, and `bare.py` a report of any command
blocks.py     the text of a finding in no format: title, facts, code, scenario, timeline, replay
bugs.py       an engine's known bug, with its findings beneath
outline.py    a whole report in those terms, which every format works from
terminal.py   draws the blocks as lines, which `junit.py` and `markdown.py` quote
page/         draws them as HTML
formats.py    lists the formats
files.py      reads and writes replay files; `baselines.py`, `diff.py` and `causes.py` compare runs
"""
