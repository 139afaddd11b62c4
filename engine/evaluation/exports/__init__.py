"""Files that take a report into a spreadsheet, a manuscript or another evaluator."""
