"""Sales lines, summed for each customer. A package named `customers` would hide the function of that name."""
