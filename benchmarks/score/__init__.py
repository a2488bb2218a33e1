"""`make score`: every accuracy figure, by the default settings, on vessels that no model was trained on."""
