"""Quality scores. Each `score_*` function takes a case's data and a workload's output."""
