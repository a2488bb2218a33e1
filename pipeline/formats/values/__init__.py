"""Single values as publishers write them: column names, times, numbers, codes and points."""
