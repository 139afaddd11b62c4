"""The figures of a report. Each serves the page as SVG and the paper as PDF."""
