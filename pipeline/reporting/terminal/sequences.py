def summary(finished):
    return finished.sales_headline()
