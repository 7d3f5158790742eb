"""What an admin does to keep a store: back up, restore, archive and purge."""
