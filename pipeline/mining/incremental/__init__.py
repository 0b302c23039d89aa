"""`--incremental`: counts that one run keeps, and the next corrects by the baskets that changed."""
