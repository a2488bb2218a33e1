"""The console: one page on a result folder, served live or written as a file that works offline."""
