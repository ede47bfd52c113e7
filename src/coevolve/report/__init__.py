"""Views of a run database: HTML, Markdown and the live page."""
