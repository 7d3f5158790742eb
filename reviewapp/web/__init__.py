"""What all pages share: the access middleware, error pages, template tags and small helpers."""
