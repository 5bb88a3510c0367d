"""What `make bench` has measured, and the tables and the chart that are made of it."""
