"""Where each vessel was at any moment, and who was at a place, from compressed tracks."""
