"""The methods that divide points into k clusters directly, with no tree: k-means and k-medoids."""
