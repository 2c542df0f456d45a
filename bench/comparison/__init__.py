"""What compare.py is made of. Each part is a class that names the runs it needs, and makes tables of their results."""
