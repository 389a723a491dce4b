"""Labeling in a browser with live predictions: `DatasetMap.annotate`."""
