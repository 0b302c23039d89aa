"""What each part of the report says. The templates in `page/` decide how it looks."""
