"""Weight files: reading, recognising, converting and saving. Foreign key names occur only here."""
