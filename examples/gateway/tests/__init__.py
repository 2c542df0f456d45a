"""End-to-end tests of the program that $GATEWAY names. Run `python3 -m unittest` in the folder above."""
