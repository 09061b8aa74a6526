"""From annotations as other programs give them to one template with corresponding landmarks."""
