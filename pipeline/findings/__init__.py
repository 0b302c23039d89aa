"""What stands out in a shop's baskets: highlights, pairs, families and changes."""
