"""The HTML pages, and the methods paragraph."""
