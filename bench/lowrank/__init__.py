"""What compression.py and growth.py share."""
