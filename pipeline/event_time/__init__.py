"""Event time: lateness, watermarks, partition alignment, far-future reports and the end of input."""
