"""Options files: reading them safely, and checking them against one strict schema."""
