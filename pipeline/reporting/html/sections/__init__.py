"""Gathers what each section of the report says. The section's template, in `page/`, decides how it looks."""
