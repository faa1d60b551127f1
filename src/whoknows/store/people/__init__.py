"""Looking people up, and erasing them."""
