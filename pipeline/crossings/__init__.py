"""Where vessels cross the lines among the user's zones: gates, cables and pipelines."""
