"""Reports as JUnit XML, Markdown and HTML."""
