"""Posts in the forms that people have them: files, addresses, subtitles and lists."""
