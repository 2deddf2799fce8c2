"""What the DAGs and the command line call: the only place that joins stages."""
