"""Forecasts what each customer will buy."""
