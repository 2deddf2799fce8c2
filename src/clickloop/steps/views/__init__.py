"""What the plugin's page shows. Reading takes no writer lock: the DAGs keep what is slow to work out."""
