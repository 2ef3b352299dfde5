"""`cupper bench gpu`: Cupper on a GPU beside the CPU, with random weights. Its modules load torch."""
