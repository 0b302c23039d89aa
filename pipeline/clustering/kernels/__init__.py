"""Distances, centroids and nearest neighbours of many points at once.

Points are arrays with a row for each feature and a column for each point, which Polars takes without a copy. A "square"
is a squared Euclidean distance. It is "exact" from a Polars expression, and an "estimate" from a matrix product.
"""
