"""What kind of vessel a track is, from a small running profile of how it moves."""
