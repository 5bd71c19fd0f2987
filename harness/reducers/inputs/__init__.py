"""How inputs are made: hints become `shapes`, `signatures` pair those, Hypothesis draws their
structure (`strategies`), and `cases` fills that with `scalars`."""
