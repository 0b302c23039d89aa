"""How well `forecast` does, and how fast, beside `lifetimes`."""

HEADER = ["Workload"]
WORKLOADS = {}
